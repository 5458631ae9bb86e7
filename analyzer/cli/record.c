#include "cli/command.h"
#include "live/recording.h"
#include "render/figures.h"

#include "heaplock/format/control.h"

#include <signal.h>

#define LEAST_INTERVAL_NS 1e6

/* Options that reach the recorder as variables. Each may also be set as one. */
struct setting {
    const char *option, *variable;
    enum unit unit;
    const char *suffix; /* after its value as a number; null if it is text */
    double value;
};

enum { INTERVAL, DELAY, DURATION };

typedef VEC(char *) owned_texts;

static const char *option_or_variable(const struct arguments *arguments, const char *option,
                                      const char *variable)
{
    const char *text = option_text(arguments, option);
    text = text ? text : getenv(variable);
    return text && *text ? text : NULL;
}

static bool flag_or_variable(const struct arguments *arguments, const char *option,
                             const char *variable)
{
    const char *text = getenv(variable);
    return option_given(arguments, option) ||
           (text && *text && strcmp(text, "0") && strcasecmp(text, "no") &&
            strcasecmp(text, "false") && strcasecmp(text, "off"));
}

static bool read_setting(const struct arguments *arguments, struct setting *setting,
                         owned_texts *variables, struct error *error)
{
    const char *text = option_or_variable(arguments, setting->option, setting->variable);
    if (!text)
        return true;
    if (setting->suffix && !parse_value(setting->unit, text, &setting->value, error))
        return option_given(arguments, setting->option)
                   ? error_wrap(error, "--%s", setting->option)
                   : error_wrap(error, "%s", setting->variable);
    vec_push(variables, setting->suffix ? xasprintf("%s=%.0f%s", setting->variable, setting->value,
                                                    setting->suffix)
                                        : xasprintf("%s=%s", setting->variable, text));
    return true;
}

static bool read_options(const struct arguments *arguments, struct recording_options *options,
                         owned_texts *variables, struct error *error)
{
    struct setting settings[] = {
        [INTERVAL] = {"interval", "HEAPLOCK_INTERVAL", UNIT_NS, "ns", RECORDING_INTERVAL_NS},
        [DELAY] = {"delay", "HEAPLOCK_DELAY", UNIT_NS, "ns", 0},
        [DURATION] = {"duration", "HEAPLOCK_DURATION", UNIT_NS, "ns", 0},
        {"max-size", "HEAPLOCK_MAX_SIZE", UNIT_BYTES, "", 0},
        {"sample", "HEAPLOCK_SAMPLE", UNIT_BYTES, "", 0},
        {.option = "tripwire", .variable = "HEAPLOCK_TRIPWIRE"},
        {.option = "tripwire-action", .variable = "HEAPLOCK_TRIPWIRE_ACTION"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!read_setting(arguments, &settings[i], variables, error))
            return false;
    const char *action =
        option_or_variable(arguments, "tripwire-action", "HEAPLOCK_TRIPWIRE_ACTION");
    if (action && strcasecmp(action, "record") && strcasecmp(action, "log") &&
        strcasecmp(action, "abort"))
        return error_set(error, "--tripwire-action: '%s' is not record, log or abort", action);
    if (settings[INTERVAL].value < LEAST_INTERVAL_NS)
        return error_set(error, "--interval must be at least 1ms");
    if (option_given(arguments, "tripwire") && option_given(arguments, "sample"))
        return error_set(error, "--tripwire has to see every allocation; leave out --sample");

    /* Inside another recording, HEAPLOCK_OUT is that one's. */
    const char *path = option_or_variable(arguments, "output", "HEAPLOCK_OUT");
    bool is_inherited =
        path && !option_given(arguments, "output") && text_ends_with(path, HL_JOIN_SUFFIX);
    *options = (struct recording_options){
        .path = is_inherited ? NULL : path,
        .name = option_or_variable(arguments, "name", "HEAPLOCK_NAME"),
        .force = flag_or_variable(arguments, "force", "HEAPLOCK_FORCE"),
        .paused = flag_or_variable(arguments, "paused", "HEAPLOCK_PAUSED"),
        .interval_ns = (uint64_t)settings[INTERVAL].value,
        .delay_ns = (uint64_t)settings[DELAY].value,
        .duration_ns = (uint64_t)settings[DURATION].value};
    if (options->paused)
        vec_push(variables, xstrdup("HEAPLOCK_PAUSED=1"));
    if (option_given(arguments, "no-follow"))
        vec_push(variables, xstrdup("HEAPLOCK_FOLLOW=0"));
    vec_each (variable, variables)
        vec_push(&options->variables, *variable);
    return true;
}

/* The report has the rest; these are the ones that a user would want to record again for. */
static bool is_urgent(const struct limitation *limitation)
{
    static const char *const ids[] = {"own_allocator", "allocator_first", "sanitizer", "pymalloc",
                                      "running"};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (strcmp(limitation->id, ids[i]) == 0)
            return true;
    return limitation->loss;
}

static void print_summary(const struct recording *recording)
{
    struct error error;
    const char *path = recording->path;
    struct profile *profile = profile_load(path, (struct feed){.totals_only = true}, &error);
    if (!profile) {
        command_warn("%s", error.text);
        return;
    }
    vec_each (limitation, &profile->limitations)
        if (is_urgent(limitation) && !(limitation->loss && *recording->warning.text))
            command_warn("%s", limitation->text);
    const struct tally *totals = &profile->totals;
    char *whole = sum_scope_text(profile), *peak = peak_scope_text(profile);
    command_warn("%s allocations, %s%s, peak %s%s; %s lock acquisitions, %s contended, wait %s%s",
                 format_metric(profile, totals, METRIC_ALLOCS).text,
                 format_metric(profile, totals, METRIC_BYTES).text, whole,
                 format_metric(profile, totals, METRIC_PEAK_BYTES).text, peak,
                 format_metric(profile, totals, METRIC_ACQUISITIONS).text,
                 format_metric(profile, totals, METRIC_CONTENDED).text,
                 format_metric(profile, totals, METRIC_WAIT_NS).text, whole);
    free(whole);
    free(peak);
    char *quoted = text_shell_quote(path);
    command_warn("next: heaplock report %s", quoted);
    free(quoted);
    profile_free(profile);
}

static int run_record(const struct arguments *arguments, struct error *error)
{
    struct recording_options options = {0};
    struct recording recording = {.status = STATUS_UNUSABLE};
    owned_texts variables = {0};
    if (read_options(arguments, &options, &variables, error) &&
        recording_run(&recording, arguments->program, &options, error)) {
        /* Neither may replace the program's status, if standard error is a closed pipe or full. */
        signal(SIGPIPE, SIG_IGN);
        signal(SIGXFSZ, SIG_IGN);
        if (*recording.warning.text)
            command_warn("%s", recording.warning.text);
        if (recording.path)
            print_summary(&recording);
    }
    vec_each (variable, &variables)
        free(*variable);
    vec_free(&variables);
    vec_free(&options.variables);
    free(recording.path);
    return recording.status;
}

const struct command record_command = {
    .name = "record",
    .operands = "-- COMMAND [ARG...]",
    .summary = "Run a program and record its allocations and lock waits",
    .description = "The program's children are recorded too. The exit status is the program's.\n"
                   "Each option is also a variable: --max-size is HEAPLOCK_MAX_SIZE, and so on;\n"
                   "-o is HEAPLOCK_OUT, and --no-follow is HEAPLOCK_FOLLOW=0.",
    .options =
        (const struct command_option[]){
            {"output", "CAPTURE", "the folder to write (heaplock.NAME.PID.hl)", .letter = 'o'},
            {"force", .help = "replace CAPTURE if it is an earlier capture"},
            {"name", "NAME", .help = "the NAME in the default folder, instead of the program's"},
            {"no-follow", .help = "record only the first process, and only until it execs"},
            {"paused", .help = "wait for `heaplock ctl start`, or heaplock_start()"},
            {"delay", "TIME", .help = "start recording after this long"},
            {"duration", "TIME", .help = "stop recording after this long; the program runs on"},
            {"interval", "TIME", .help = "the timeline's resolution (100ms)"},
            {"max-size", "BYTES", .help = "stop recording once the capture is about this large"},
            {"sample", "BYTES",
             .help = "estimate from one sample in this many bytes; 512KiB is advised"},
            {"tripwire", "PHASE",
             .help = "report every allocation and contended lock in this phase"},
            {"tripwire-action", "ACTION", .help = "record, log or abort (log)"},
            {0},
        },
    .runs_program = true,
    .run = run_record,
};
