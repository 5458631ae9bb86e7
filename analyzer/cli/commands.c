#include "cli/command.h"

/* In the order of the help: record, report, site, tree, locks, diff, ab, check, timeline,
 * evaluate, export, ctl, serve, runs, pack. Declare each in command.h. */
const struct command *const command_table[] = {
    &pack_command,
    NULL,
};
