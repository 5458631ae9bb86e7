/* What may come next on a command line, for the scripts in packaging/completions. The first line
 * is "files" or "programs", which the shell completes itself, or else "words" or "paths". Then
 * comes one candidate a line, with a tab before its description. */
#include "cli/arguments.h"
#include "trace/folder.h"

#include "heaplock/settings.h"

#include <dirent.h>
#include <sys/stat.h>

struct typed {
    const char *lead; /* "--by=", if the word began so */
    const char *text;
};

static void offer(struct typed typed, const char *word, const char *description)
{
    if (text_starts_with(word, typed.text))
        printf("%s%s\t%s\n", typed.lead, word, description);
}

static void offer_choices(struct typed typed, const char *choices)
{
    char *copy = xstrdup(choices), *rest = copy;
    for (const char *choice = NULL; (choice = strsep(&rest, "|"));)
        if (*choice)
            offer(typed, choice, "");
    free(copy);
}

/* Other folders are offered too, as the way to more. */
static void offer_captures(struct typed typed)
{
    int folder_length = (int)(path_base_name(typed.text) - typed.text);
    bool is_at_home = text_starts_with(typed.text, "~/") && getenv("HOME");
    char *folder = xasprintf("%s%.*s.", is_at_home ? getenv("HOME") : "",
                             folder_length - is_at_home, typed.text + is_at_home);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; free(entries[i++])) {
        const char *name = entries[i]->d_name;
        char *path = xasprintf("%s/%s", folder, name), *printable = text_printable(name);
        char *word = xasprintf("%.*s%s", folder_length, typed.text, name);
        struct stat status;
        bool is_wanted = text_starts_with(word, typed.text) && strcmp(printable, name) == 0 &&
                         (*name != '.' || typed.text[folder_length] == '.');
        if (is_wanted && capture_form_of(path) != CAPTURE_NONE)
            printf("%s%s\tcapture\n", typed.lead, word);
        else if (is_wanted && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
            printf("%s%s/\t\n", typed.lead, word);
        free(word);
        free(printable);
        free(path);
    }
    free(entries);
    free(folder);
}

static bool has_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

/* `kind` is what the help calls it. */
static void complete_kind(struct typed typed, const char *kind)
{
    if (has_any(kind, (const char *[]){"CAPTURE", "BASE", "NEW", NULL})) {
        puts("paths");
        offer_captures(typed);
    } else if (has_any(kind, (const char *[]){"FILE", "DIR", "FOLDER", "COMMAND", NULL})) {
        puts("files");
    } else {
        puts("words");
        for (int metric = 0; strstr(kind, "METRIC") && metric < METRIC_COUNT; metric++)
            offer(typed, metric_table[metric].key, metric_table[metric].help);
        if (*kind >= 'a')
            offer_choices(typed, kind);
    }
}

static void complete_value(struct typed typed, const struct command_option *option)
{
    const char *choices = option->choices;
    for (int setting = 0; !choices && setting < HL_SETTINGS; setting++)
        if (strcmp(hl_setting_info(setting)->option, option->name) == 0)
            choices = hl_setting_info(setting)->choices;
    complete_kind(typed, choices ?: option->value);
}

/* Goes by the usage line, less the options in it. */
static void complete_operand(struct typed typed, const struct command *command, size_t place)
{
    char *usage = xstrdup(command->operands), *rest = usage;
    const char *kind = "";
    for (const char *word = NULL; (word = strsep(&rest, " ")) && *word != '|';) {
        if (*word == '-')
            strsep(&rest, " ");
        else if (!place-- || strstr(word, "..."))
            kind = word, rest = NULL;
    }
    complete_kind(typed, kind);
    free(usage);
}

static void complete_option(struct typed typed, const option_set *options)
{
    const char *equals = strchr(typed.text, '=');
    const struct command_option *named = equals ? option_named(options, typed.text) : NULL;
    if (named && named->value) {
        char *lead = xstrndup(typed.text, (size_t)(equals + 1 - typed.text));
        complete_value((struct typed){lead, equals + 1}, named);
        free(lead);
        return;
    }
    puts("words");
    vec_each (option, options) {
        char *word = xasprintf("--%s", (*option)->name);
        if (!(*option)->is_refused)
            offer(typed, word, (*option)->help);
        free(word);
    }
}

static void complete_arguments(const struct command *command, char **word)
{
    option_set options = command_options(command);
    const struct command_option *awaited = NULL;
    bool options_ended = false;
    size_t operands = 0;
    for (; word[1]; word++) {
        if (strcmp(*word, "=") == 0) /* bash makes it a word of its own */
            continue;
        if (awaited && (!awaited->greedy || **word != '-')) {
            awaited = awaited->greedy ? awaited : NULL;
        } else if (!options_ended && **word == '-') {
            options_ended = strcmp(*word, "--") == 0;
            awaited = option_named(&options, *word);
            awaited = awaited && awaited->value && !option_attached_value(*word) ? awaited : NULL;
        } else {
            operands++;
            options_ended |= command->runs_program;
        }
    }
    struct typed typed = {"", strcmp(*word, "=") == 0 ? "" : *word};
    if (!options_ended && *typed.text == '-')
        complete_option(typed, &options);
    else if (awaited)
        complete_value(typed, awaited);
    else if (command->runs_program)
        puts(operands ? "files" : "programs");
    else
        complete_operand(typed, command, operands);
    vec_free(&options);
}

void help_complete(char **words)
{
    bool is_help = words[0] && words[1] && strcmp(words[0], "help") == 0;
    words += is_help;
    bool is_first = words[0] && !words[1];
    for (const struct command *const *command = command_table; *words && *command; command++) {
        if (!is_first && !is_help && strcmp((*command)->name, *words) == 0) {
            complete_arguments(*command, words + 1);
            return;
        }
    }
    puts("words");
    if (!is_first)
        return;
    struct typed typed = {"", *words};
    for (const struct command *const *command = command_table; *command; command++)
        offer(typed, (*command)->name, (*command)->summary);
    offer(typed, is_help ? "metrics" : "help", is_help ? "List the metrics" : "Describe a command");
    if (!is_help && *typed.text == '-')
        offer_choices(typed, "--help|--version");
}
