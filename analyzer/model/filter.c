#include "model/filter.h"

const char *selector_name(enum selector selector)
{
    static const char *const names[SELECTOR_COUNT] = {
        "focus",        "exclude", "hide",  "alloc-fn", "lock-fn", "file",
        "exclude-file", "lock",    "phase", "segment",  "thread",  "pid"};
    return names[selector];
}

struct filter filter_copy(const struct filter *filter)
{
    struct filter copy = {
        .from = filter->from, .to = filter->to, .suppressions = filter->suppressions};
    for (int selector = 0; selector < SELECTOR_COUNT; selector++)
        vec_each (pattern, &filter->patterns[selector])
            vec_push(&copy.patterns[selector], *pattern);
    vec_each (size, &filter->sizes)
        vec_push(&copy.sizes, *size);
    return copy;
}

static void describe_option(char **text, const char *name, const char *value)
{
    if (!value)
        return;
    char *quoted = text_shell_quote(value);
    text_append(text, "%s--%s %s", **text ? " " : "", name, quoted);
    free(quoted);
}

char *filter_describe(const struct filter *filter)
{
    char *text = xstrdup("");
    for (int selector = 0; selector < SELECTOR_COUNT; selector++)
        vec_each (pattern, &filter->patterns[selector])
            describe_option(&text, selector_name(selector), *pattern);
    describe_option(&text, "from", filter->from);
    describe_option(&text, "to", filter->to);
    vec_each (size, &filter->sizes)
        describe_option(&text, "size", *size);
    for (size_t i = 0; filter->suppressions && i < filter->suppressions->paths.count; i++)
        describe_option(&text, "suppress", filter->suppressions->paths.items[i]);
    return text;
}

void filter_free(struct filter *filter)
{
    for (int selector = 0; selector < SELECTOR_COUNT; selector++)
        vec_free(&filter->patterns[selector]);
    vec_free(&filter->sizes);
}
