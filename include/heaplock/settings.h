/* The recorder's settings. Each is an option of `heaplock record` and a variable in the program's
 * environment, and both halves read them with the code here. */
#ifndef HEAPLOCK_SETTINGS_H
#define HEAPLOCK_SETTINGS_H

#include "quantity.h"

/* X(NAME, option, letter, the value's name or null, help, then fields of hl_setting_info).
 * The variable is HEAPLOCK_NAME. */
/* clang-format off */
#define HL_SETTING_TABLE(X) \
    X(OUT, "output", 'o', "CAPTURE", \
      "the folder to write (heaplock.NAME.PID.hl); may hold %p, %h and %q{VARIABLE}", HL_TEXT) \
    X(FORCE, "force", 0, NULL, "replace CAPTURE if it is an earlier capture", HL_FLAG) \
    X(NAME, "name", 0, "NAME", "the NAME in the default folder, instead of the program's", \
      HL_TEXT) \
    X(NO_FOLLOW, "no-follow", 0, NULL, "record only the first process, and only until it execs", \
      HL_FLAG, .opposite = "HEAPLOCK_FOLLOW") \
    X(PAUSED, "paused", 0, NULL, "wait for `heaplock ctl start`, or heaplock_start()", HL_FLAG) \
    X(DELAY, "delay", 0, "TIME", "start recording after this long", HL_QUANTITY, .unit = UNIT_NS) \
    X(DURATION, "duration", 0, "TIME", "stop recording after this long; the program runs on", \
      HL_QUANTITY, .unit = UNIT_NS) \
    X(INTERVAL, "interval", 0, "TIME", "the timeline's resolution (100ms)", \
      HL_QUANTITY, .unit = UNIT_NS, .unset = "100ms", .least = "1ms") \
    X(KEEP, "keep", 0, "TIME", "keep only this much of the latest time in detail, and all totals", \
      HL_QUANTITY, .unit = UNIT_NS, .least = "1s") \
    X(MAX_SIZE, "max-size", 0, "BYTES", "stop recording once the capture is about this large", \
      HL_QUANTITY, .unit = UNIT_BYTES) \
    X(SAMPLE, "sample", 0, "BYTES", \
      "estimate from one sample in this many bytes; 512KiB is advised", \
      HL_QUANTITY, .unit = UNIT_BYTES) \
    X(NATIVE, "native", 0, NULL, "leave out the frames of Python and of JIT-compiled code", HL_FLAG) \
    X(LIBC_LOCKS, "libc-locks", 0, NULL, "also time glibc's own locks: malloc arenas and stdio", \
      HL_FLAG) \
    X(EXACT_HOLDS, "exact-holds", 0, NULL, "time every hold of a lock, however short", HL_FLAG) \
    X(LEAK_CHECK, "leak-check", 0, NULL, "look for lost blocks at exit", HL_FLAG) \
    X(CPU, "cpu", 0, NULL, "also sample where threads run, and where they are blocked", HL_FLAG) \
    X(CPU_RATE, "cpu-rate", 0, "N", "samples a second of each thread (99); implies --cpu", \
      HL_QUANTITY, .unit = UNIT_COUNT, .unset = "99", .least = "1", .most = "10000") \
    X(CPU_METHOD, "cpu-method", 0, "METHOD", \
      "perf, or timer: signals that the program can notice; implies --cpu", \
      HL_CHOICE, .choices = "perf|timer|", .form = "perf or timer") \
    X(TRIPWIRE, "tripwire", 0, "PHASE", \
      "report every allocation and contended lock in this phase", HL_TEXT) \
    X(TRIPWIRE_ACTION, "tripwire-action", 0, "ACTION", "record, log or abort (log)", \
      HL_CHOICE, .choices = "record|log|abort|", .form = "record, log or abort", .unset = "log")
/* clang-format on */

enum hl_setting {
#define HL_SETTING_ID(name, ...) HL_SETTING_##name,
    HL_SETTING_TABLE(HL_SETTING_ID) HL_SETTINGS
};

struct hl_setting_info {
    const char *option, *variable;
    enum { HL_TEXT, HL_FLAG, HL_QUANTITY, HL_CHOICE } type;
    enum unit unit;
    const char *unset, *least, *most; /* as they would be typed; null for 0, or for no limit */
    const char *choices, *form;
    const char *opposite; /* another variable, which sets the flag by being off */
};

static inline const struct hl_setting_info *hl_setting_info(enum hl_setting setting)
{
#define HL_SETTING_ROW(name, option, letter, value, help, ...)                                     \
    {option, "HEAPLOCK_" #name, .type = __VA_ARGS__},
    static const struct hl_setting_info table[HL_SETTINGS] = {HL_SETTING_TABLE(HL_SETTING_ROW)};
    return &table[setting];
}

/* What a valid value looks like, for a message. */
static inline const char *hl_setting_form(enum hl_setting setting)
{
    return hl_setting_info(setting)->form ?: hl_quantity_form(hl_setting_info(setting)->unit);
}

enum hl_setting_problem {
    HL_SETTING_INVALID = 1,  /* it counts as unset */
    HL_SETTING_TOO_SMALL,    /* it counts as the least */
    HL_SETTING_TOO_LARGE,    /* it counts as the most */
    HL_SETTING_HIDES_BLOCKS, /* sampling, from hl_setting_needing_all; it is then off */
};

struct hl_setting_value {
    const char *text; /* null if it is unset or empty */
    uint64_t number;  /* 0 or 1 for a flag or for whether there is text; a choice's place from 0 */
    enum hl_setting_problem problem; /* 0 for none */
};

/* False, with *number as it was, if the text is invalid. */
static inline bool hl_setting_parse(const struct hl_setting_info *info, const char *text,
                                    uint64_t *number)
{
    const char *end = text;
    for (; *end; end++)
        __asm__(""); /* or the compiler would make this a call to strlen */
    double value = 1;
    if (info->type == HL_FLAG)
        value = hl_word_index("0|no|false|off|", text, end) < 0;
    else if (info->type == HL_CHOICE)
        value = hl_word_index(info->choices, text, end);
    else if (info->type == HL_QUANTITY && hl_quantity_parse(info->unit, text, &value) != HL_PARSED)
        return false;
    if (value >= 0)
        *number = (uint64_t)(2 * value + 1) / 2; /* rounded */
    return value >= 0;
}

/* One that is on and has to see every allocation, or HL_SETTINGS. */
static inline enum hl_setting hl_setting_needing_all(const struct hl_setting_value *values)
{
    return values[HL_SETTING_TRIPWIRE].number     ? HL_SETTING_TRIPWIRE
           : values[HL_SETTING_LEAK_CHECK].number ? HL_SETTING_LEAK_CHECK
                                                  : HL_SETTINGS;
}

/* `variable` gives a variable's value, or null. The texts point into what it gave. */
static inline void hl_settings_read(struct hl_setting_value values[HL_SETTINGS],
                                    const char *(*variable)(const char *name))
{
    for (enum hl_setting setting = 0; setting < HL_SETTINGS; setting++) {
        const struct hl_setting_info *info = hl_setting_info(setting);
        const char *text = variable(info->variable);
        const char *opposite = info->opposite ? variable(info->opposite) : NULL;
        struct hl_setting_value value = {.text = text && *text ? text : NULL};
        uint64_t least = 0, most = 0, opposite_is_on = 1;
        if (info->unset)
            hl_setting_parse(info, info->unset, &value.number);
        if (value.text && !hl_setting_parse(info, value.text, &value.number))
            value.problem = HL_SETTING_INVALID;
        bool is_set = value.text || info->unset;
        if (is_set && !value.problem && info->least &&
            hl_setting_parse(info, info->least, &least) && value.number < least)
            value = (struct hl_setting_value){value.text, least, HL_SETTING_TOO_SMALL};
        if (info->most && hl_setting_parse(info, info->most, &most) && value.number > most)
            value = (struct hl_setting_value){value.text, most, HL_SETTING_TOO_LARGE};
        if (opposite && *opposite && hl_setting_parse(info, opposite, &opposite_is_on))
            value.number |= !opposite_is_on;
        values[setting] = value;
    }
    if (hl_setting_needing_all(values) != HL_SETTINGS && values[HL_SETTING_SAMPLE].number)
        values[HL_SETTING_SAMPLE] =
            (struct hl_setting_value){values[HL_SETTING_SAMPLE].text, 0, HL_SETTING_HIDES_BLOCKS};
}

#endif
