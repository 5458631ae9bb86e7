/* inih splits the lines. It has small fixed buffers, takes an indented line for a continuation and
 * says nothing of empty sections, so the reader that feeds it keeps each whole line, and the
 * titles. */
#include "analysis/budget.h"

#include "base/suggestions.h"
#include "base/typed_text.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>

struct parser {
    struct budget *budget;
    FILE *file;
    struct error *error;
    bool failed;
    int line;
    char *buffer, *text; /* the current line, and that trimmed and less its comment */
    size_t capacity;
    const char *given; /* inih's copy of `text`, which may be cut short */
};

static const struct {
    const char *key;
    enum selector selector;
} selector_keys[] = {{"function", SELECT_FOCUS},  {"lock", SELECT_LOCK},
                     {"lock_fn", SELECT_LOCK_FN}, {"phase", SELECT_PHASE},
                     {"segment", SELECT_SEGMENT}, {"thread", SELECT_THREAD},
                     {"process", SELECT_PID},     {"exclude", SELECT_EXCLUDE},
                     {"file", SELECT_FILE},       {"exclude_file", SELECT_EXCLUDE_FILE}};

static const struct {
    const char *suffix;
    enum limit_kind kind;
} rate_suffixes[] = {{"_per_op", LIMIT_PER_OPERATION},
                     {"_per_operation", LIMIT_PER_OPERATION},
                     {"_per_s", LIMIT_PER_SECOND},
                     {"_per_sec", LIMIT_PER_SECOND},
                     {"_per_second", LIMIT_PER_SECOND}};

/* Adds the place to an error that is set. */
static bool fail_at(struct parser *parser, int line)
{
    parser->failed = true;
    return error_wrap(parser->error, "%s: line %d", parser->budget->path, line);
}

static void cut_comment(char *text)
{
    char quote = '\0';
    for (char *letter = text; *letter; letter++) {
        bool starts_word = letter == text || strchr(" \t=", letter[-1]);
        if (quote) {
            quote = (char)(*letter == quote ? '\0' : quote);
        } else if (starts_word && (*letter == '"' || *letter == '\'') &&
                   strchr(letter + 1, *letter)) {
            quote = *letter;
        } else if (starts_word && (*letter == '#' || *letter == ';')) {
            *letter = '\0';
            return;
        }
    }
}

static bool start_rule(struct parser *parser, char *text)
{
    for (char *end = strchr(text, ']'); end; end = strchr(end + 1, ']')) {
        const char *rest = end + 1 + strspn(end + 1, " \t");
        if (!*rest || *rest == '#' || *rest == ';') {
            *end = '\0';
            vec_push(
                &parser->budget->rules,
                (struct rule){.title = xstrdup(typed_text_trim(text + 1)), .line = parser->line});
            return true;
        }
    }
    error_set(parser->error, "a rule's title goes in brackets on a line of its own, like [parser]");
    return fail_at(parser, parser->line);
}

static char *read_line(char *out, int capacity, void *context)
{
    struct parser *parser = context;
    ssize_t length =
        parser->failed ? -1 : getline(&parser->buffer, &parser->capacity, parser->file);
    if (length < 0)
        return NULL;
    parser->line++;
    if (memchr(parser->buffer, '\0', (size_t)length)) {
        error_set(parser->error, "this is not UTF-8 text; save the file as UTF-8");
        fail_at(parser, parser->line);
        return NULL;
    }
    char *text = typed_text_tidy(parser->buffer);
    if (*text == '[' && !start_rule(parser, text))
        return NULL;
    if (*text == '[')
        *text = '\0';
    cut_comment(text);
    parser->text = typed_text_trim(text);
    parser->given = out;
    snprintf(out, (size_t)capacity - 2, "%s", parser->text);
    return out;
}

static bool refuse_key(const char *key, struct error *error)
{
    struct suggestions suggestions = {.wanted = key};
    char *keys[METRIC_COUNT];
    suggestions_offer(&suggestions, "forbid");
    suggestions_offer(&suggestions, "optional");
    for (size_t i = 0; i < COUNT_OF(selector_keys); i++)
        suggestions_offer(&suggestions, selector_keys[i].key);
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        keys[metric] = budget_key(metric);
        suggestions_offer(&suggestions, keys[metric]);
    }
    char *advice = suggestions_text(&suggestions);
    error_set(error, "unknown key '%s'%s", key,
              *advice ? advice
                      : "; use a selector such as function, or a limit such as max_allocs");
    free(advice);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        free(keys[metric]);
    return false;
}

char *budget_key(enum metric metric)
{
    char *key = xasprintf("max_%s", metric_table[metric].key);
    if (text_ends_with(key, "_ns") || text_ends_with(key, "_pct"))
        *strrchr(key, '_') = '\0';
    return key;
}

static bool parse_limit(struct limit *limit, char *value, struct error *error)
{
    if (!text_starts_with(limit->key, "max_"))
        return refuse_key(limit->key, error);
    char *name = xstrdup(limit->key + strlen("max_"));
    for (size_t i = 0; i < COUNT_OF(rate_suffixes) && limit->kind == LIMIT_TOTAL; i++) {
        if (text_ends_with(name, rate_suffixes[i].suffix)) {
            name[strlen(name) - strlen(rate_suffixes[i].suffix)] = '\0';
            limit->kind = rate_suffixes[i].kind;
        }
    }
    bool known = metric_parse(name, &limit->metric, error),
         key_has_unit = text_ends_with(name, "_ns");
    free(name);
    if (!known)
        return refuse_key(limit->key, error);
    const struct metric_info *info = &metric_table[limit->metric];
    if (limit->kind != LIMIT_TOTAL && info->kind != METRIC_FLOW)
        return error_set(
            error, "%s does not add up over time, so it has no rate; limit it as it is", info->key);
    value[strcspn(value, "#;")] = '\0';
    bool is_bare_number = !value[strspn(value, "0123456789_. ")];
    return parse_value(key_has_unit && is_bare_number ? UNIT_COUNT : info->unit,
                       typed_text_trim(value), &limit->most, error) ||
           error_wrap(error, "%s", limit->key);
}

static bool parse_truth(const char *value, bool *truth, struct error *error)
{
    int place = hl_word_index("false|true|no|yes|off|on|0|1|", value, value + strlen(value));
    *truth = place % 2 == 1;
    return place >= 0 || error_set(error, "optional is true or false, not '%s'", value);
}

/* Takes both strings. */
static bool add_setting(struct rule *rule, char *key, char *value, int line, struct error *error)
{
    if (strcmp(key, "optional") == 0) {
        bool parsed = parse_truth(value, &rule->is_optional, error);
        free(key);
        free(value);
        return parsed;
    }
    for (size_t i = 0; i < COUNT_OF(selector_keys); i++) {
        if (strcmp(key, selector_keys[i].key) == 0) {
            vec_push(&rule->selectors,
                     (struct rule_selector){selector_keys[i].selector, value, line});
            free(key);
            return *value || error_set(error, "%s needs a name or a pattern", selector_keys[i].key);
        }
    }
    vec_push(&rule->limits, (struct limit){.key = key, .pattern = value, .line = line});
    struct limit *limit = &rule->limits.items[rule->limits.count - 1];
    if (strcmp(key, "forbid") == 0) {
        limit->kind = LIMIT_FORBID;
        return *value || error_set(error, "forbid needs a function's name or a pattern");
    }
    if (!parse_limit(limit, value, error))
        return false;
    for (const struct limit *other = rule->limits.items; other < limit; other++)
        if (other->kind == limit->kind && other->metric == limit->metric)
            return error_set(error, "%s is set on line %d already; keep one, or start a new [rule]",
                             key, other->line);
    return true;
}

static int take_setting(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    struct parser *parser = context;
    struct budget *budget = parser->budget;
    if (!budget->rules.count) {
        error_set(parser->error, "'%s' is outside any rule; put a [title] line above it", name);
        return fail_at(parser, parser->line);
    }
    char *key = xstrdup(name);
    for (char *letter = key; *letter; letter++)
        *letter = (char)(strchr("- ", *letter) ? '_' : tolower((unsigned char)*letter));
    char *whole_value = typed_text_unquoted(parser->text + (value - parser->given));
    return add_setting(&budget->rules.items[budget->rules.count - 1], key, whole_value,
                       parser->line, parser->error) ||
           fail_at(parser, parser->line);
}

static bool check_rules(struct parser *parser)
{
    if (!parser->budget->rules.count)
        return error_set(parser->error, "%s has no rules; `heaplock check --init` writes some",
                         parser->budget->path);
    vec_each (rule, &parser->budget->rules) {
        if (!rule->limits.count) {
            error_set(parser->error,
                      "the rule [%s] limits nothing; add a line such as max_allocs = 0",
                      rule->title);
            return fail_at(parser, rule->line);
        }
        bool has_segment = false;
        vec_each (selector, &rule->selectors)
            has_segment |= selector->selector == SELECT_SEGMENT;
        vec_each (limit, &rule->limits) {
            if (limit->kind == LIMIT_PER_OPERATION && !has_segment) {
                error_set(parser->error,
                          "%s counts runs of a segment; add segment = NAME to the rule",
                          limit->key);
                return fail_at(parser, limit->line);
            }
        }
    }
    return true;
}

bool budget_read(struct budget *budget, const char *path, struct error *error)
{
    *budget = (struct budget){.path = path};
    struct parser parser = {.budget = budget, .file = fopen(path, "re"), .error = error};
    if (!parser.file)
        return error_set(error, "%s: %s; `heaplock check --init` writes a budget", path,
                         strerror(errno));
    int bad_line = ini_parse_stream(read_line, &parser, take_setting, &parser);
    bool unreadable = ferror(parser.file);
    fclose(parser.file);
    free(parser.buffer);
    if (unreadable)
        return error_set(error, "%s cannot be read; name a budget file", path);
    if (bad_line > 0 && (!parser.failed || bad_line < parser.line)) {
        error_set(error, "this is neither a [title] nor a setting; write it as key = value");
        return fail_at(&parser, bad_line);
    }
    return !parser.failed && check_rules(&parser);
}

void budget_free(struct budget *budget)
{
    vec_each (rule, &budget->rules) {
        vec_each (selector, &rule->selectors)
            free(selector->pattern);
        vec_each (limit, &rule->limits) {
            free(limit->key);
            free(limit->pattern);
        }
        vec_free(&rule->selectors);
        vec_free(&rule->limits);
        free(rule->title);
    }
    vec_free(&budget->rules);
}
