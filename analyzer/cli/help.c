#include "cli/arguments.h"

void help_print_overview(FILE *file)
{
    fputs(HELP_INTRODUCTION "\nusage: heaplock COMMAND [OPTION...] [OPERAND...]\n\ncommands:\n",
          file);
    for (const struct command *const *command = command_table; *command; command++)
        fprintf(file, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\n" HELP_ON_STARTING
          "\nMore: heaplock COMMAND --help, heaplock help metrics, heaplock --version\n"
          "Exit status: " HELP_ON_STATUS "\n",
          file);
}

char *help_option_usage(const struct command_option *option)
{
    char letter[] = {'-', option->letter, ',', '\0'};
    return xasprintf("%3s --%s%s%s%s", option->letter ? letter : "", option->name,
                     option->value ? " " : "", option->value ?: "",
                     option->greedy && !text_ends_with(option->value, "...") ? "..." : "");
}

static void print_option(FILE *file, const struct command_option *option)
{
    char *usage = help_option_usage(option);
    fprintf(file, "  %-24s  %s\n", usage, option->help);
    free(usage);
}

void help_print_command(FILE *file, const struct command *command)
{
    fprintf(file, "usage: heaplock %s [OPTION...] %s\n\n%s\n", command->name,
            command->operands ? command->operands : "", command->summary);
    if (command->description)
        fprintf(file, "\n%s%s", command->description,
                text_ends_with(command->description, "\n") ? "" : "\n");
    if (command->defaults_to_newest)
        fputs("\n" HELP_ON_NEWEST, file);

    fputs("\noptions:\n", file);
    option_set options = command_options(command);
    vec_each (option, &options)
        if (!(*option)->is_refused)
            print_option(file, *option);
    vec_free(&options);
}

void help_print_metrics(FILE *file)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        fprintf(file, "%-22s %s\n", metric_table[metric].key, metric_table[metric].help);
    fputs("\nThe _ns and _pct may be left out. Short forms: peak, leaked, lost, temporary, growth, "
          "mapped, resident, share, p50, p95, p99.\n",
          file);
}
