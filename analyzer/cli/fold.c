#include "run/fold/fold.h"
#include "cli/command.h"
#include "trace/usage.h"

#include <heaplock/settings.h>
#include <signal.h>

static bool read_keep(const struct arguments *arguments, uint64_t *keep_ns, struct error *error)
{
    const struct hl_setting_info *info = hl_setting_info(HL_SETTING_KEEP);
    uint64_t least_ns = 0;
    hl_setting_parse(info, info->least, &least_ns);
    if (!option_given(arguments, "keep"))
        return error_set(error, "fold needs --keep TIME, the latest time to leave in full detail");
    return option_whole(arguments, "keep", UNIT_NS, keep_ns, error) &&
           (*keep_ns >= least_ns || error_set(error, "--keep must be at least %s", info->least));
}

static int run_fold(const struct arguments *arguments, struct error *error)
{
    const char *path = arguments->operands.items[0];
    struct fold_options options = {.warn = command_warn};
    if (!read_keep(arguments, &options.keep_ns, error))
        return STATUS_UNUSABLE;
    if (option_given(arguments, "follow")) {
        signal(SIGPIPE, SIG_IGN); /* it may outlive whoever reads its warnings */
        return fold_follow(path, options, error) ? STATUS_OK : STATUS_UNUSABLE;
    }
    uint64_t earlier_bytes = capture_usage(path).bytes;
    if (!fold_capture(path, options, error))
        return STATUS_UNUSABLE;
    command_warn("%s took %s, and now takes %s", path, format_bytes((double)earlier_bytes).text,
                 format_bytes((double)capture_usage(path).bytes).text);
    return STATUS_OK;
}

const struct command fold_command = {
    .name = "fold",
    .operands = "--keep TIME CAPTURE",
    .summary = "Shrink a capture, by merging its older time",
    .description =
        "Totals stay exact, as do phases and the latest TIME. What came before is merged, for\n"
        "good, into about a hundred intervals. The capture may still be recording.\n"
        "`record --keep` and `attach --keep` do this by themselves.\n",
    .options =
        (const struct command_option[]){
            {"keep", "TIME", .help = "leave this much of the latest time in full detail"},
            {"follow", .help = "fold again and again, until the recording ends"},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run_fold,
};
