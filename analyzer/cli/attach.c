#include "run/attach/attach.h"
#include "cli/recording.h"

enum { DEFAULT_PATIENCE_S = 5 };

static bool read_pid(const char *text, uint32_t *pid, struct error *error)
{
    char *end = NULL;
    long number = strtol(text, &end, 10);
    *pid = (uint32_t)number;
    return (number > 0 && number <= INT_MAX && !end[strspn(end, " \t\r\n")]) ||
           error_set(error, "'%s' is not a process id; find one with pgrep or ps", text);
}

static int run_attach(const struct arguments *arguments, struct error *error)
{
    struct recording_options options = {0};
    struct recording recording = {0};
    struct attach_options attach = {.patience_ns = DEFAULT_PATIENCE_S * SECOND_NS,
                                    .ignores_seccomp = option_given(arguments, "ignore-seccomp")};
    bool is_recorded = command_may_preview("attaching", error) &&
                       read_pid(arguments->operands.items[0], &attach.pid, error) &&
                       option_whole(arguments, "timeout", UNIT_NS, &attach.patience_ns, error) &&
                       recording_read_options(arguments, &options, error) &&
                       attach_run(&recording, attach, &options, error);
    if (is_recorded)
        recording_print_outcome(&recording);
    free(recording.path);
    return is_recorded ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command attach_command = {
    .name = "attach",
    .operands = "PID",
    .summary = "Record a process that is already running",
    .description =
        "It records until --duration ends, Ctrl-C or SIGTERM comes, or the process ends,\n"
        "and then detaches. Only what happens meanwhile counts. One thread is held for a\n"
        "few milliseconds at each end. The process's children are not recorded.",
    .options =
        (const struct command_option[]){
            {"output", "CAPTURE",
             "the folder to write (heaplock.NAME.PID.hl); may hold %p, %h and %q{VARIABLE}",
             .letter = 'o'},
            {"force", .help = "replace CAPTURE if it is an earlier capture"},
            {"name", "NAME", .help = "the NAME in the default folder, instead of the program's"},
            {"duration", "TIME", .help = "detach after this long"},
            {"paused", .help = "wait for `heaplock ctl start`"},
            {"delay", "TIME", .help = "start recording after this long"},
            {"interval", "TIME", .help = "the timeline's resolution (100ms)"},
            {"keep", "TIME",
             .help = "keep only this much of the latest time in detail, and all totals"},
            {"max-size", "BYTES", .help = "detach once the capture is about this large"},
            {"sample", "BYTES",
             .help = "estimate from one sample in this many bytes; 512KiB is advised"},
            {"exact-holds", .help = "time every hold of a lock, however short"},
            {"native", .help = "leave out the frames of Python and of JIT-compiled code"},
            {"leak-check",
             .help = "look for lost blocks before detaching, which holds every thread"},
            {"cpu", .help = "also sample where threads run, and where they are blocked"},
            {"cpu-rate", "N", .help = "samples a second of each thread (99); implies --cpu"},
            {"tripwire", "PHASE",
             .help = "report every allocation and contended lock in this phase"},
            {"tripwire-action", "ACTION", .help = "record, log or abort (log)"},
            {"timeout", "TIME", .help = "how long to wait for a thread to be at a safe point (5s)"},
            {"ignore-seccomp", .help = "attach even if a seccomp filter might kill the process"},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run_attach,
};
