/* Parsing and help, for command_main. Commands need only command.h. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/command.h"

typedef VEC(const struct command_option *) option_set;

/* A command's own options, then the shared ones it takes, then --help. Free it with vec_free. */
option_set command_options(const struct command *command);

/* The one that a word which starts with a dash names, or null. */
const struct command_option *option_named(const option_set *options, const char *word);
/* The value in an option's own word, as in `--top=5` and `-oFILE`, or null. */
const char *option_attached_value(const char *word);

/* `argv` starts after the command's name and ends in null. At --help it stops and succeeds.
 * Call arguments_free whatever the result. */
bool arguments_parse(struct arguments *arguments, const struct command *command, char **argv,
                     struct error *error);
void arguments_free(struct arguments *arguments);

#define HELP_INTRODUCTION                                                                          \
    "heaplock attributes every heap allocation and lock wait to its call stack.\n"
#define HELP_ON_STARTING "To start:\n  heaplock record -- PROGRAM [ARG...]\n  heaplock report\n"
#define HELP_ON_NEWEST "With no CAPTURE, it takes the newest in this folder.\n"
#define HELP_ON_STATUS "0 success, 1 a gate failed, 2 bad usage or unusable input."

/* "-o, --output FILE", or with spaces for a short form that it lacks. Allocated. */
char *help_option_usage(const struct command_option *option);
void help_print_overview(FILE *file);
void help_print_command(FILE *file, const struct command *command);
void help_print_metrics(FILE *file);
/* `words` are those after "heaplock", and the last is the one being typed. */
void help_complete(char **words);
/* Writes a manual page for heaplock and for each command. False after a warning. */
bool help_write_manual(const char *folder);

#endif
