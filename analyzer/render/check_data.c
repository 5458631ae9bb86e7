/* A summary as JSON, and as JUnit XML. */
#include "render/check.h"

#include <sys/param.h>

static json_t *grown_json(const struct profile *profile, const struct limit_result *result,
                          size_t top)
{
    json_t *sites = result->has_baseline ? json_array() : json_null();
    for (size_t i = 0; i < MIN(result->grown.count, top); i++) {
        const struct site_growth *site = &result->grown.items[i];
        json_array_append_new(sites,
                              json_add_change(json_pack("{so so}", "name", json_text(site->name),
                                                        "stack", json_stack(profile, site->node)),
                                              site->base, site->new));
    }
    return sites;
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
    return json_pack("{so si ss? so so so sb so so}", "key", json_text(limit->key), "line",
                     limit->line, "metric", forbids ? NULL : metric_table[limit->metric].key,
                     "pattern", json_text(forbids ? limit->pattern : NULL), "limit",
                     json_figure(limit->most), "value", json_figure(result->value), "passed",
                     result->passed, "stacks", stacks, "grown", grown_json(profile, result, top));
}

json_t *summary_json(const struct summary *summary, size_t top)
{
    static const char *const statuses[] = {"failed", "unjudged", "skipped", "passed"};
    const rule_results *results = summary->rules;
    json_t *rules = json_array(), *limitations = json_array();
    bool complete = true;
    vec_each (result, results) {
        json_t *limits = json_array();
        vec_each (limit, &result->limits)
            json_array_append_new(limits, limit_json(result->profile, limit, top));
        json_array_append_new(
            rules, json_pack("{so si sb ss so so}", "name", json_text(result->rule->title), "line",
                             result->rule->line, "passed", result->status == RULE_PASSED, "status",
                             statuses[result->status], "problem", json_text(result->problem),
                             "limits", limits));
        complete &= result->profile->complete;
    }
    text_list texts = rules_limitations(results);
    vec_each (text, &texts)
        json_array_append_new(limitations, json_text(*text));
    vec_free(&texts);
    return json_pack("{si sb sb so so so}", "schema", JSON_SCHEMA, "passed",
                     summary_outcome(summary) == SUMMARY_PASSED, "complete", complete,
                     "limitations", limitations, "rules", rules, "comparison",
                     summary->diff ? diff_json(summary->diff, top) : json_null());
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

static void write_case(FILE *file, const char *name, const char *element, const char *message,
                       const char *details)
{
    char *title = text_printable(name);
    fputs("    <testcase classname=\"heaplock\" name=\"", file);
    write_xml(file, title);
    fputs("\">\n", file);
    if (element) {
        fprintf(file, "      <%s message=\"%s\">", element, message);
        write_xml(file, details ?: "");
        fprintf(file, "</%s>\n", element);
    }
    fputs("    </testcase>\n", file);
    free(title);
}

/* A budget of which every rule was skipped is not judged. */
static enum rule_status junit_status(const rule_results *rules, const struct rule_result *result)
{
    return rules_count(rules, RULE_SKIPPED) == rules->count ? RULE_UNJUDGED : result->status;
}

static enum rule_status diff_status(const struct diff *diff)
{
    return diff->blind_spot                        ? RULE_UNJUDGED
           : diff->verdict == VERDICT_REGRESSED    ? RULE_FAILED
           : diff->verdict == VERDICT_INCONCLUSIVE ? RULE_SKIPPED
                                                   : RULE_PASSED;
}

static const char *const elements[RULE_STATUSES] = {"failure", "error", "skipped"};

static void write_rule_case(FILE *file, const struct summary *summary,
                            const struct rule_result *result)
{
    char *details = NULL;
    size_t length = 0;
    struct output out = {.file = open_memstream(&details, &length)};
    text_list texts = rules_limitations(summary->rules);
    if (out.file) {
        render_rule(&out, result, summary->top);
        vec_each (text, &texts)
            output_item(&out, STYLE_WARNING, "%s", *text);
        fclose(out.file);
    }
    write_case(file, result->rule->title, elements[junit_status(summary->rules, result)],
               result->status != RULE_FAILED ? "not judged"
               : result->profile->complete   ? "over budget"
                                             : "incomplete capture",
               details);
    vec_free(&texts);
    free(details);
}

static void write_diff_case(FILE *file, const struct diff *diff)
{
    enum { SUBJECTS_SHOWN = 10 };
    char *details = NULL;
    size_t length = 0;
    struct output out = {.file = open_memstream(&details, &length)};
    if (out.file) {
        render_diff(&out, diff, SUBJECTS_SHOWN);
        fclose(out.file);
    }
    write_case(file, "no worse than the base", elements[diff_status(diff)],
               diff->blind_spot ? "not judged" : verdict_name(diff->verdict), details);
    free(details);
}

static void open_suite(FILE *file, const size_t counts[RULE_STATUSES])
{
    fprintf(file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite "
            "name=\"heaplock\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n",
            counts[RULE_FAILED] + counts[RULE_UNJUDGED] + counts[RULE_SKIPPED] +
                counts[RULE_PASSED],
            counts[RULE_FAILED], counts[RULE_UNJUDGED], counts[RULE_SKIPPED]);
}

static void close_suite(FILE *file)
{
    fputs("  </testsuite>\n</testsuites>\n", file);
}

void summary_write_junit(FILE *file, const struct summary *summary)
{
    const struct diff *diff = summary->diff_decides ? summary->diff : NULL;
    size_t counts[RULE_STATUSES] = {0};
    vec_each (result, summary->rules)
        counts[junit_status(summary->rules, result)]++;
    if (diff)
        counts[diff_status(diff)]++;
    open_suite(file, counts);
    vec_each (result, summary->rules)
        write_rule_case(file, summary, result);
    if (diff)
        write_diff_case(file, diff);
    close_suite(file);
}

void failure_write_junit(FILE *file, const char *failure)
{
    char *details = text_printable(failure);
    open_suite(file, (size_t[RULE_STATUSES]){[RULE_UNJUDGED] = 1});
    write_case(file, "no worse than the base", elements[RULE_UNJUDGED], "not judged", details);
    close_suite(file);
    free(details);
}
