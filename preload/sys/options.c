#include "sys/options.h"

#include "sys/text.h"

#include <string.h>

extern void *__libc_stack_end;

struct unit {
    const char *suffix;
    double factor;
};

static const struct unit time_units[] = {{"ns", 1},     {"us", 1e3},   {"ms", 1e6},
                                         {"s", 1e9},    {"m", 6e10},   {"min", 6e10},
                                         {"h", 3.6e12}, {"d", 864e11}, {0}};
static const struct unit byte_units[] = {
    {"", 1},         {"b", 1},    {"k", 0x1p10}, {"kib", 0x1p10}, {"kb", 1e3}, {"m", 0x1p20},
    {"mib", 0x1p20}, {"mb", 1e6}, {"g", 0x1p30}, {"gib", 0x1p30}, {"gb", 1e9}, {0}};

struct options options;

char **initial_arguments(void)
{
    return (char **)__libc_stack_end + 1;
}

char **initial_environment(void)
{
    return initial_arguments() + *(long *)__libc_stack_end + 1;
}

char **environment_find(char *const *environment, const char *name)
{
    size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return (char **)environment;
    return NULL;
}

const char *environment_value(char *const *environment, const char *name)
{
    char **entry = environment_find(environment, name);
    return entry ? *entry + strlen(name) + 1 : NULL;
}

/* Null if unset or empty. */
static const char *variable(const char *name)
{
    const char *value = environment_value(initial_environment(), name);
    return value && *value ? value : NULL;
}

/* strcasecmp needs the locale, which is not set up yet. */
static bool is_word(const char *text, const char *lower_case)
{
    for (; *text && (*text | 0x20) == *lower_case; text++)
        lower_case++;
    return !*text && !*lower_case;
}

static bool read_flag(const char *name, bool otherwise)
{
    const char *value = variable(name);
    if (!value)
        return otherwise;
    return !is_word(value, "0") && !is_word(value, "no") && !is_word(value, "false") &&
           !is_word(value, "off");
}

static uint64_t read_quantity(const char *name, const struct unit *units, uint64_t otherwise)
{
    const char *value = variable(name), *rest = value;
    if (!value)
        return otherwise;
    double number = 0, scale = 1;
    for (bool fraction = false; (*rest >= '0' && *rest <= '9') || (*rest == '.' && !fraction);) {
        if (*rest == '.') {
            fraction = true;
        } else {
            number = number * 10 + (*rest - '0');
            scale *= fraction ? 10 : 1;
        }
        rest++;
    }
    bool has_digits = rest > value;
    rest += *rest == ' ';
    for (const struct unit *unit = units; has_digits && unit->suffix; unit++)
        if ((is_word(rest, unit->suffix) || (!*rest && number == 0)) &&
            number * unit->factor / scale < 0x1p62)
            return (uint64_t)(number * unit->factor / scale);
    WARN(name, "=", value, " is ignored: write it like ",
         units == time_units ? "100ms or 30s" : "512KiB or 1GiB");
    return otherwise;
}

static enum heaplock_tripwire read_tripwire_action(void)
{
    const char *action = variable("HEAPLOCK_TRIPWIRE_ACTION");
    if (action && is_word(action, "record"))
        return HEAPLOCK_TRIPWIRE_RECORD;
    if (action && is_word(action, "abort"))
        return HEAPLOCK_TRIPWIRE_ABORT;
    if (action && !is_word(action, "log"))
        WARN("HEAPLOCK_TRIPWIRE_ACTION=", action, " is ignored: use record, log or abort");
    return HEAPLOCK_TRIPWIRE_LOG;
}

void options_read(void)
{
    options = (struct options){
        .out = variable("HEAPLOCK_OUT"),
        .name = variable("HEAPLOCK_NAME"),
        .force = read_flag("HEAPLOCK_FORCE", false),
        .follow = read_flag("HEAPLOCK_FOLLOW", true) && !read_flag("HEAPLOCK_NO_FOLLOW", false),
        .paused = read_flag("HEAPLOCK_PAUSED", false),
        .delay_ns = read_quantity("HEAPLOCK_DELAY", time_units, 0),
        .duration_ns = read_quantity("HEAPLOCK_DURATION", time_units, 0),
        .interval_ns = max_u64(read_quantity("HEAPLOCK_INTERVAL", time_units, 100 * MILLISECOND_NS),
                               MILLISECOND_NS),
        .max_bytes = read_quantity("HEAPLOCK_MAX_SIZE", byte_units, 0),
        .sample_bytes = read_quantity("HEAPLOCK_SAMPLE", byte_units, 0),
        .tripwire_action = read_tripwire_action(),
    };
    struct text phase = TEXT_IN(options.tripwire_phase);
    if (variable("HEAPLOCK_TRIPWIRE"))
        text_add(&phase, variable("HEAPLOCK_TRIPWIRE"));
}
