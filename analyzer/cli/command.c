#include "base/suggestions.h"
#include "cli/arguments.h"
#include "run/inspect/cpu.h"
#include "run/runs.h"

#include <errno.h>

bool option_given(const struct arguments *arguments, const char *name)
{
    vec_each (option, &arguments->options)
        if (strcmp(option->name, name) == 0)
            return true;
    return false;
}

const char *option_text(const struct arguments *arguments, const char *name)
{
    const char *value = NULL;
    vec_each (option, &arguments->options)
        if (strcmp(option->name, name) == 0)
            value = option->value;
    return value;
}

text_list option_list(const struct arguments *arguments, const char *name)
{
    text_list values = {0};
    vec_each (option, &arguments->options)
        if (strcmp(option->name, name) == 0)
            vec_push(&values, option->value);
    return values;
}

bool option_value(const struct arguments *arguments, const char *name, enum unit unit,
                  double *value, struct error *error)
{
    const char *text = option_text(arguments, name);
    return !text || parse_value(unit, text, value, error) || error_wrap(error, "--%s", name);
}

bool option_whole(const struct arguments *arguments, const char *name, enum unit unit,
                  uint64_t *value, struct error *error)
{
    const char *text = option_text(arguments, name);
    return !text || parse_whole(unit, text, value, error) || error_wrap(error, "--%s", name);
}

size_t option_top(const struct arguments *arguments, size_t text_default)
{
    return arguments->top_given || arguments->json ? arguments->top : text_default;
}

void command_warn(const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    char *printable = text_printable(text);
    fprintf(stderr, "heaplock: %s\n", printable);
    free(printable);
    free(text);
}

bool command_may_preview(const char *feature, struct error *error)
{
    return CPU_AUDIT_ARCH != AUDIT_ARCH_AARCH64 ||
           strcmp(getenv("HEAPLOCK_ARM_PREVIEW") ?: "", "1") == 0 ||
           error_set(error,
                     "on Arm, %s has been tested only under emulation, and has gaps that "
                     "docs/arm.md lists; set HEAPLOCK_ARM_PREVIEW=1 to use it all the same",
                     feature);
}

static const struct command *find_command(const char *name)
{
    struct suggestions suggestions = {.wanted = name};
    for (const struct command *const *command = command_table; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        suggestions_offer(&suggestions, (*command)->name);
    }
    char *advice = suggestions_text(&suggestions);
    command_warn("'%s' is not a command%s", name, *advice ? advice : "; see `heaplock --help`");
    free(advice);
    return NULL;
}

static int run_help(char **words)
{
    const char *topic = words[0];
    if (topic && strcmp(topic, "--complete") == 0) {
        help_complete(words + 1);
    } else if (topic && strcmp(topic, "--manual") == 0 && words[1]) {
        return help_write_manual(words[1]) ? STATUS_OK : STATUS_UNUSABLE;
    } else if (!topic || *topic == '-') {
        help_print_overview(stdout);
    } else if (strcmp(topic, "metrics") == 0) {
        help_print_metrics(stdout);
    } else {
        const struct command *command = find_command(topic);
        if (!command)
            return STATUS_UNUSABLE;
        help_print_command(stdout, command);
    }
    return STATUS_OK;
}

/* The operand points into `runs`. */
static bool add_newest_capture(struct arguments *arguments, struct runs *runs, struct error *error)
{
    if (arguments->operands.count >= (size_t)arguments->command->min_operands)
        return true;
    if (!runs_list(runs, ".", error))
        return false;
    if (!runs->list.count)
        return error_set(error,
                         "%s needs a capture, and this folder has none; name one, or make one with "
                         "`heaplock record -- PROGRAM`",
                         arguments->command->name);
    const struct run *newest = runs->list.items;
    command_warn("reading %s, the newest capture here", newest->name);
    vec_push(&arguments->operands, newest->name);
    return true;
}

static int run_command(const struct command *command, char **argv)
{
    struct arguments arguments;
    struct error error = {""};
    int status = STATUS_OK;
    if (!arguments_parse(&arguments, command, argv, &error)) {
        command_warn("%s", error.text);
        fprintf(stderr, "See `heaplock %s --help`.\n", command->name);
        status = STATUS_UNUSABLE;
    } else if (option_given(&arguments, "help")) {
        help_print_command(stdout, command);
    } else {
        struct runs runs = {0};
        status = add_newest_capture(&arguments, &runs, &error) ? command->run(&arguments, &error)
                                                               : STATUS_UNUSABLE;
        runs_free(&runs);
        if (*error.text)
            command_warn("%s", error.text);
    }
    arguments_free(&arguments);
    return status;
}

static int dispatch(char **words)
{
    const char *name = words[0];
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        puts("heaplock " HEAPLOCK_VERSION);
        return STATUS_OK;
    }
    if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0)
        return run_help(words + 1);
    const struct command *command = find_command(name);
    return command ? run_command(command, words + 1) : STATUS_UNUSABLE;
}

int command_main(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview(stderr);
        return STATUS_UNUSABLE;
    }
    int status = dispatch(argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        command_warn("cannot write to standard output: %s", strerror(errno));
        return STATUS_UNUSABLE;
    }
    return status;
}
