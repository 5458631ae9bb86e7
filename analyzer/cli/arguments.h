/* Parsing and help, for command_main. Commands need only command.h. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/command.h"

typedef VEC(const struct command_option *) option_set;

/* A command's own options, then the shared ones it takes, then --help. Free it with vec_free. */
option_set command_options(const struct command *command);

/* `argv` starts after the command's name and ends in null. At --help it stops and succeeds.
 * Call arguments_free whatever the result. */
bool arguments_parse(struct arguments *arguments, const struct command *command, char **argv,
                     struct error *error);
void arguments_free(struct arguments *arguments);

void help_print_overview(FILE *file);
void help_print_command(FILE *file, const struct command *command);
void help_print_metrics(FILE *file);

#endif
