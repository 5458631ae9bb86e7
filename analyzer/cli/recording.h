/* What `record` and `attach` share: their settings, and the lines that they end with. */
#ifndef CLI_RECORDING_H
#define CLI_RECORDING_H

#include "cli/command.h"
#include "run/recording.h"

bool recording_read_options(const struct arguments *arguments, struct recording_options *options,
                            struct error *error);
/* On standard error. */
void recording_print_outcome(const struct recording *recording);

#endif
