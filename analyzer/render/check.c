#include "render/check.h"

#include <math.h>
#include <sys/param.h>

enum { STACK_FRAMES = 10 };

static size_t count_failed(const rule_results *results)
{
    size_t failed = 0;
    vec_each (result, results)
        failed += !result->passed;
    return failed;
}

bool rules_all_passed(const rule_results *results)
{
    return !count_failed(results);
}

/* Rounding could show a breach as equal to its limit. */
static char *limit_text(const struct limit_result *result)
{
    const struct limit *limit = result->limit;
    if (limit->kind == LIMIT_FORBID)
        return xasprintf("forbid %s: %s allocations and acquisitions", limit->pattern,
                         format_count(result->value).text);
    enum unit unit = metric_table[limit->metric].unit;
    struct short_text value = format_value(unit, result->value),
                      most = format_value(unit, limit->most);
    char *text = xasprintf("%s: %s, limit %s", limit->key, value.text, most.text);
    if (!result->passed && strcmp(value.text, most.text) == 0)
        text_append(&text, " (%.10g against %.10g)", result->value, limit->most);
    return text;
}

static void render_breach(const struct output *out, const struct profile *profile,
                          const struct limit_result *result, size_t top)
{
    for (size_t i = 0; i < MIN(result->stacks.count, top); i++) {
        const struct ranked *stack = &result->stacks.items[i];
        if (result->limit->kind == LIMIT_FORBID)
            output_line(out, STYLE_PLAIN, "    %s from", format_count(stack->value).text);
        else
            output_line(out, STYLE_PLAIN, "    %s %s from",
                        metric_table[result->stack_metric].label,
                        format_metric(profile, stack->tally, result->stack_metric).text);
        render_stack(out, profile, profile->stacks.items[stack->id].node, result->stack_metric,
                     STACK_FRAMES);
    }
    if (result->stacks.count > top)
        output_line(out, STYLE_DIM, "    and %zu more stacks; --top shows them",
                    result->stacks.count - top);
}

static void render_rule(const struct output *out, const struct rule_result *result, size_t top)
{
    output_text(out, result->passed ? STYLE_GOOD : STYLE_BAD, "%s",
                result->passed ? "ok    " : "FAIL  ");
    output_line(out, STYLE_BOLD, "%s%s", result->rule->title,
                result->profile->complete ? "" : " (the capture is incomplete)");
    vec_each (limit, &result->limits) {
        char *text = limit_text(limit);
        output_item(out, limit->passed ? STYLE_DIM : STYLE_BAD, "%s", text);
        free(text);
        render_breach(out, result->profile, limit, top);
    }
}

/* Those of every rule's selection, each once. Unmatched patterns have been judged already. */
static text_list limitations_of(const rule_results *results)
{
    text_list texts = {0};
    vec_each (result, results) {
        vec_each (limitation, &result->profile->limitations) {
            bool skipped = strcmp(limitation->id, "unmatched") == 0;
            vec_each (text, &texts)
                skipped |= strcmp(*text, limitation->text) == 0;
            if (!skipped)
                vec_push(&texts, limitation->text);
        }
    }
    return texts;
}

static void render_check_limitations(const struct output *out, const rule_results *results)
{
    text_list texts = limitations_of(results);
    vec_each (text, &texts)
        output_item(out, STYLE_WARNING, "%s", *text);
    vec_free(&texts);
}

void render_check(const struct output *out, const rule_results *results, size_t top)
{
    size_t failed = count_failed(results);
    if (failed)
        output_line(out, STYLE_BAD, "FAILED: %zu of %zu rules", failed, results->count);
    else
        output_line(out, STYLE_GOOD, "PASSED: %zu of %zu rules", results->count, results->count);
    render_check_limitations(out, results);
    output_newline(out);
    for (int passed = 0; passed < 2; passed++)
        vec_each (result, results)
            if (result->passed == passed)
                render_rule(out, result, top);
}

static json_t *limit_json(const struct profile *profile, const struct limit_result *result,
                          size_t top)
{
    const struct limit *limit = result->limit;
    bool forbids = limit->kind == LIMIT_FORBID;
    json_t *stacks = json_array();
    for (size_t i = 0; i < MIN(result->stacks.count, top); i++) {
        const struct ranked *stack = &result->stacks.items[i];
        json_array_append_new(
            stacks, json_pack("{so so so}", "name", json_text(stack->name), "value",
                              json_figure(stack->value), "stack",
                              json_stack(profile, profile->stacks.items[stack->id].node)));
    }
    return json_pack("{so si ss? so so so sb so}", "key", json_text(limit->key), "line",
                     limit->line, "metric", forbids ? NULL : metric_table[limit->metric].key,
                     "pattern", json_text(forbids ? limit->pattern : NULL), "limit",
                     json_figure(limit->most), "value", json_figure(result->value), "passed",
                     result->passed, "stacks", stacks);
}

json_t *check_json(const rule_results *results, size_t top)
{
    json_t *rules = json_array(), *limitations = json_array();
    bool complete = true;
    vec_each (result, results) {
        json_t *limits = json_array();
        vec_each (limit, &result->limits)
            json_array_append_new(limits, limit_json(result->profile, limit, top));
        json_array_append_new(
            rules, json_pack("{so si sb so}", "name", json_text(result->rule->title), "line",
                             result->rule->line, "passed", result->passed, "limits", limits));
        complete &= result->profile->complete;
    }
    text_list texts = limitations_of(results);
    vec_each (text, &texts)
        json_array_append_new(limitations, json_text(*text));
    vec_free(&texts);
    return json_pack("{si sb sb so so}", "schema", JSON_SCHEMA, "passed", rules_all_passed(results),
                     "complete", complete, "limitations", limitations, "rules", rules);
}

/* `text` is printable already, but for its newlines. */
static void write_xml(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"", *text))
            fprintf(file, "&#%d;", *text);
        else if (text_starts_with(text, "\xef\xbf\xbe") || text_starts_with(text, "\xef\xbf\xbf"))
            text += 2; /* XML has no way to write these two */
        else
            fputc(*text, file);
    }
}

static void write_junit_failure(FILE *file, const rule_results *results,
                                const struct rule_result *result, size_t top)
{
    char *details = NULL;
    size_t length = 0;
    struct output out = {.file = open_memstream(&details, &length)};
    if (!out.file)
        return;
    render_rule(&out, result, top);
    render_check_limitations(&out, results);
    fclose(out.file);
    fprintf(file, "      <failure message=\"%s\">",
            result->profile->complete ? "over budget" : "incomplete capture");
    write_xml(file, details);
    fputs("</failure>\n", file);
    free(details);
}

void check_write_junit(FILE *file, const rule_results *results, size_t top)
{
    fprintf(file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite "
            "name=\"heaplock\" tests=\"%zu\" failures=\"%zu\" errors=\"0\">\n",
            results->count, count_failed(results));
    vec_each (result, results) {
        char *title = text_printable(result->rule->title);
        fputs("    <testcase classname=\"heaplock\" name=\"", file);
        write_xml(file, title);
        fputs("\">\n", file);
        if (!result->passed)
            write_junit_failure(file, results, result, top);
        fputs("    </testcase>\n", file);
        free(title);
    }
    fputs("  </testsuite>\n</testsuites>\n", file);
}
