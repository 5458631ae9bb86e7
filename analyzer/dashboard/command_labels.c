#include "dashboard/command_labels.h"

#include "base/short_names.h"

#include <jansson.h>

enum { LABEL_COLUMNS = 80 };

/* The first counts for the program itself. Allocated, as is each. */
static text_list words_of(const struct process *process)
{
    text_list words = {0};
    char *command = text_printable(process->command), *rest = command;
    const char *program = path_base_name(strsep(&rest, " "));
    vec_push(&words, xstrdup(program));
    for (char *word; (word = strsep(&rest, " "));)
        vec_push(&words, xstrdup(word));
    free(command);
    return words;
}

static void words_free(text_list *words)
{
    vec_each (word, words)
        free((char *)*word);
    vec_free(words);
}

static json_int_t count_of(json_t *counts, const char *word)
{
    return json_integer_value(json_object_get(counts, word));
}

/* `programs` has, for each, how many of its commands have each word. */
static void count_words(json_t *programs, const text_list *words)
{
    if (!json_object_get(programs, words->items[0]))
        json_object_set_new_nocheck(programs, words->items[0], json_object());
    json_t *counts = json_object_get(programs, words->items[0]), *seen = json_object();
    vec_each (word, words) {
        if (!json_object_get(seen, *word))
            json_object_set_new_nocheck(counts, *word, json_integer(count_of(counts, *word) + 1));
        json_object_set_new_nocheck(seen, *word, json_true());
    }
    json_decref(seen);
}

/* Allocated. */
static char *telling_words(json_t *programs, const text_list *words, bool is_long)
{
    json_t *counts = json_object_get(programs, words->items[0]);
    json_int_t commands = count_of(counts, words->items[0]);
    char *label = xstrdup(words->items[0]);
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i];
        json_int_t count = count_of(counts, word);
        if (!is_long || count == 1 || 2 * count <= commands)
            text_append(&label, " %s", is_long && *word != '-' ? path_base_name(word) : word);
        else if (!text_ends_with(label, "…"))
            text_append(&label, " …");
    }
    return label;
}

char **command_labels(const struct profile *profile)
{
    json_t *programs = json_object(), *commands = json_object();
    vec_each (process, &profile->processes) {
        text_list words = words_of(process);
        if (!json_object_get(commands, process->command))
            count_words(programs, &words);
        json_object_set_new_nocheck(commands, process->command, json_true());
        words_free(&words);
    }
    text_list texts = {0};
    vec_each (process, &profile->processes) {
        text_list words = words_of(process);
        vec_push(&texts, telling_words(programs, &words, strlen(process->command) > LABEL_COLUMNS));
        words_free(&words);
    }
    char **labels = short_names(texts.items, texts.count, LABEL_COLUMNS, SHORTEN_MIDDLE);
    words_free(&texts);
    json_decref(programs);
    json_decref(commands);
    return labels;
}
