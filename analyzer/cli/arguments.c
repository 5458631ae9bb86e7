#include "cli/arguments.h"

#include "base/suggestions.h"

#define OPTION(option_name, value_name, text)                                                      \
    {                                                                                              \
        .name = (option_name), .value = (value_name), .help = (text)                               \
    }

static const struct {
    unsigned group;
    struct command_option option;
} shared_options[] = {
    {TAKES_JSON, OPTION("json", NULL, "print one JSON object")},
    {TAKES_FORMAT,
     {"format", "FORMAT", "text (the default), markdown or json", .choices = "text|markdown|json"}},
    {TAKES_BY, OPTION("by", "METRIC", "the metric to use; `heaplock help metrics` lists them")},
    {TAKES_TOP, OPTION("top", "N", "show the first N rows of each list; 0 shows all")},
    {TAKES_FILTERS,
     OPTION("focus", "PATTERN", "keep stacks through this function (a name or a glob)")},
    {TAKES_FILTERS, OPTION("exclude", "PATTERN", "drop stacks through this function")},
    {TAKES_FILTERS,
     OPTION("file", "PATTERN", "keep stacks through this source file (a path's end)")},
    {TAKES_FILTERS, OPTION("exclude-file", "PATTERN", "drop stacks through this source file")},
    {TAKES_FILTERS,
     OPTION("hide", "PATTERN", "remove this function's frames, charging its caller")},
    {TAKES_FILTERS,
     OPTION("alloc-fn", "PATTERN", "treat this function as a wrapper, like xmalloc")},
    {TAKES_FILTERS,
     OPTION("lock-fn", "PATTERN", "count the waits under this function as lock waits")},
    {TAKES_FILTERS,
     OPTION("lock", "PATTERN", "keep this lock, and allocations made while it is held")},
    {TAKES_FILTERS, OPTION("phase", "PATTERN", "keep this phase, from its mark to the next")},
    {TAKES_FILTERS, OPTION("segment", "PATTERN", "keep this segment and those nested in it")},
    {TAKES_FILTERS, OPTION("thread", "PATTERN", "keep this thread, by name or id")},
    {TAKES_FILTERS, OPTION("pid", "PATTERN", "keep this process, by id or program name")},
    {TAKES_FILTERS,
     OPTION("from", "WHEN", "start at a time (5s; -5s from the end), mark or snapshot")},
    {TAKES_FILTERS, OPTION("to", "WHEN", "end at a time, mark or snapshot")},
    {TAKES_FILTERS, OPTION("size", "MIN..MAX", "keep the size classes that overlap this range")},
    {TAKES_FILTERS,
     OPTION("suppress", "FILE", "leave out the leaks that its leak:PATTERN lines match")},
};

static const struct command_option help_option = {
    .name = "help", .help = "show this help", .letter = 'h'};

static bool is_own_option(const struct command *command, const char *name)
{
    for (const struct command_option *own = command->options; own && own->name; own++)
        if (strcmp(own->name, name) == 0)
            return true;
    return false;
}

option_set command_options(const struct command *command)
{
    option_set options = {0};
    for (const struct command_option *own = command->options; own && own->name; own++)
        vec_push(&options, own);
    for (size_t i = 0; i < COUNT_OF(shared_options); i++)
        if (command->takes & shared_options[i].group &&
            !is_own_option(command, shared_options[i].option.name))
            vec_push(&options, &shared_options[i].option);
    vec_push(&options, &help_option);
    return options;
}

const struct command_option *option_named(const option_set *options, const char *word)
{
    size_t length = strcspn(word, "=");
    vec_each (option, options)
        if (word[1] == '-' ? strlen((*option)->name) + 2 == length &&
                                 text_starts_with(word + 2, (*option)->name)
                           : (*option)->letter && word[1] == (*option)->letter)
            return *option;
    return NULL;
}

static const struct command_option *find_option(const option_set *options, const char *word,
                                                struct error *error)
{
    const char *start = word + 1 + (word[1] == '-');
    char *name = xstrndup(start, strcspn(start, "="));
    struct suggestions suggestions = {.wanted = name};
    const struct command_option *found = option_named(options, word);
    vec_each (option, options)
        suggestions_offer(&suggestions, (*option)->name);
    if (!found && suggestions.count)
        error_set(error, "unknown option '%s'; did you mean --%s?", word, suggestions.names[0]);
    else if (!found)
        error_set(error, "unknown option '%s'", word);
    else if (found->is_refused)
        error_set(error, "%s: %s", word, found->help);
    free(name);
    return found && !found->is_refused ? found : NULL;
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1];
}

const char *option_attached_value(const char *word)
{
    if (word[1] != '-')
        return word[2] ? word + 2 : NULL;
    const char *equals = strchr(word, '=');
    return equals ? equals + 1 : NULL;
}

/* Takes the option at **cursor, and leaves the cursor on the last word that it used. */
static bool take_option(struct arguments *arguments, const option_set *options, char ***cursor,
                        struct error *error)
{
    char **word = *cursor;
    const struct command_option *option = find_option(options, *word, error);
    if (!option)
        return false;
    const char *value = option_attached_value(*word);
    if (value && !option->value)
        return error_set(error, "--%s takes no value", option->name);
    if (!value && option->value) {
        if (!word[1] || text_starts_with(word[1], "--"))
            return error_set(error, "--%s needs a value: --%s %s", option->name, option->name,
                             option->value);
        value = *++word;
    }
    vec_push(&arguments->options, (struct given_option){option->name, value});
    while (option->greedy && word[1] && !is_option(word[1]))
        vec_push(&arguments->options, (struct given_option){option->name, *++word});
    *cursor = word;
    return true;
}

static bool take_words(struct arguments *arguments, const option_set *options, char **word,
                       struct error *error)
{
    bool options_ended = false;
    for (; *word && !option_given(arguments, "help"); word++) {
        if (!options_ended && strcmp(*word, "--") == 0) {
            options_ended = true;
        } else if (!options_ended && is_option(*word)) {
            if (!take_option(arguments, options, &word, error))
                return false;
        } else if (arguments->command->runs_program) {
            arguments->program = word;
            break;
        } else {
            vec_push(&arguments->operands, *word);
        }
    }
    return true;
}

static bool check_operands(const struct arguments *arguments, struct error *error)
{
    const struct command *command = arguments->command;
    size_t count = arguments->operands.count;
    if (command->runs_program)
        return arguments->program || error_set(error, "no program to run; put it after --");
    if (count + command->defaults_to_newest < (size_t)command->min_operands)
        return error_set(error, "%s needs %s", command->name, command->operands);
    if (count > (size_t)command->max_operands)
        return error_set(error, "unexpected operand '%s'",
                         arguments->operands.items[command->max_operands]);
    return true;
}

/* Null if it was not given, or if the command has its own option of that name. */
static const char *shared_text(const struct arguments *arguments, const char *name)
{
    return is_own_option(arguments->command, name) ? NULL : option_text(arguments, name);
}

static bool apply_format(struct arguments *arguments, struct error *error)
{
    const char *format = shared_text(arguments, "format");
    format = format ? format : "text";
    bool markdown = strcmp(format, "markdown") == 0 || strcmp(format, "md") == 0;
    bool json = strcmp(format, "json") == 0;
    if (!markdown && !json && strcmp(format, "text") != 0)
        return error_set(error, "--format is text, markdown or json, not '%s'", format);
    arguments->json = json || option_given(arguments, "json");
    if (arguments->json && markdown)
        return error_set(error, "give either --json or --format markdown");
    arguments->out = output_to_stream(stdout, markdown);
    return true;
}

static bool read_suppressions(struct arguments *arguments, struct error *error)
{
    text_list paths = option_list(arguments, "suppress");
    bool read = true;
    vec_each (path, &paths)
        read = read && suppressions_read(&arguments->suppressions, *path, error);
    arguments->filter.suppressions = paths.count ? &arguments->suppressions : NULL;
    vec_free(&paths);
    return read;
}

static bool apply_shared_options(struct arguments *arguments, struct error *error)
{
    struct filter *filter = &arguments->filter;
    for (int selector = 0; selector < SELECTOR_COUNT; selector++)
        if (shared_text(arguments, selector_name(selector)))
            filter->patterns[selector] = option_list(arguments, selector_name(selector));
    filter->from = shared_text(arguments, "from");
    filter->to = shared_text(arguments, "to");
    if (shared_text(arguments, "size"))
        filter->sizes = option_list(arguments, "size");

    const char *by = shared_text(arguments, "by");
    arguments->by_given = by != NULL;
    if (by && !metric_parse(by, &arguments->by, error))
        return error_wrap(error, "--by");

    uint64_t top = 0;
    arguments->top_given = shared_text(arguments, "top") != NULL;
    if (arguments->top_given && !option_whole(arguments, "top", UNIT_COUNT, &top, error))
        return false;
    arguments->top = top ? top : SIZE_MAX;
    return apply_format(arguments, error) && read_suppressions(arguments, error);
}

bool arguments_parse(struct arguments *arguments, const struct command *command, char **argv,
                     struct error *error)
{
    *arguments = (struct arguments){.command = command, .by = METRIC_BYTES};
    option_set options = command_options(command);
    bool taken = take_words(arguments, &options, argv, error);
    vec_free(&options);
    if (!taken || option_given(arguments, "help"))
        return taken;
    return check_operands(arguments, error) && apply_shared_options(arguments, error);
}

void arguments_free(struct arguments *arguments)
{
    vec_free(&arguments->operands);
    vec_free(&arguments->options);
    filter_free(&arguments->filter);
    suppressions_free(&arguments->suppressions);
}
