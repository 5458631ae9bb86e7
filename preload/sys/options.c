#include "sys/options.h"

#include "sys/text.h"

#include "heaplock/settings.h"

#include <string.h>

extern void *__libc_stack_end;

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

const char *initial_variable(const char *name)
{
    return environment_value(initial_environment(), name);
}

/* The program has to run whatever its settings are. */
static void warn_of_problem(enum hl_setting setting, const struct hl_setting_value *values)
{
    struct hl_setting_value value = values[setting];
    const struct hl_setting_info *info = hl_setting_info(setting);
    if (value.problem == HL_SETTING_INVALID)
        WARN(info->variable, "=", value.text, " is ignored: give ", hl_setting_form(setting));
    else if (value.problem == HL_SETTING_TOO_SMALL)
        WARN(info->variable, "=", value.text, " is too small, and counts as ", info->least);
    else if (value.problem == HL_SETTING_HIDES_BLOCKS)
        WARN(info->variable,
             " is ignored: ", hl_setting_info(hl_setting_needing_all(values))->variable,
             " has to see every allocation");
}

void options_set(const uint64_t *numbers, const char *tripwire_phase)
{
    options = (struct options){
        .force = numbers[HL_SETTING_FORCE],
        .follow = !numbers[HL_SETTING_NO_FOLLOW],
        .paused = numbers[HL_SETTING_PAUSED],
        .libc_locks = numbers[HL_SETTING_LIBC_LOCKS],
        .exact_holds = numbers[HL_SETTING_EXACT_HOLDS],
        .native = numbers[HL_SETTING_NATIVE],
        .leak_check = numbers[HL_SETTING_LEAK_CHECK],
        .delay_ns = numbers[HL_SETTING_DELAY],
        .duration_ns = numbers[HL_SETTING_DURATION],
        .interval_ns = numbers[HL_SETTING_INTERVAL],
        .max_bytes = numbers[HL_SETTING_MAX_SIZE],
        .sample_bytes = numbers[HL_SETTING_SAMPLE],
        .tripwire_action = HEAPLOCK_TRIPWIRE_RECORD + numbers[HL_SETTING_TRIPWIRE_ACTION],
    };
    struct text phase = TEXT_IN(options.tripwire_phase);
    text_add(&phase, tripwire_phase);
}

void options_read(void)
{
    struct hl_setting_value values[HL_SETTINGS];
    uint64_t numbers[HL_SETTINGS];
    hl_settings_read(values, initial_variable);
    for (enum hl_setting setting = 0; setting < HL_SETTINGS; setting++) {
        warn_of_problem(setting, values);
        numbers[setting] = values[setting].number;
    }
    options_set(numbers, values[HL_SETTING_TRIPWIRE].text ?: "");
    options.out = values[HL_SETTING_OUT].text;
    options.name = values[HL_SETTING_NAME].text;
    const struct hl_setting_value *keep = &values[HL_SETTING_KEEP];
    if (keep->number)
        options.keep = keep->problem ? hl_setting_info(HL_SETTING_KEEP)->least : keep->text;
}
