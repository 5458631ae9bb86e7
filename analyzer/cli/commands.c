#include "cli/command.h"

/* In the order of the help. */
const struct command *const command_table[] = {
    &record_command,   &attach_command,  &report_command,
    &site_command,     &source_command,  &tree_command,
    &locks_command,    &diff_command,    &ab_command,
    &check_command,    &gate_command,    &timeline_command,
    &evaluate_command, &export_command,  &ctl_command,
    &serve_command,    &runs_command,    &fold_command,
    &pack_command,     &symbols_command, NULL,
};
