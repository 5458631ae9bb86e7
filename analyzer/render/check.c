#include "render/check.h"

#include "base/short_names.h"

#include <sys/param.h>

enum {
    STACK_FRAMES = 10,
    SHORT_STACK_FRAMES = 4,
    SITES_SHOWN = 3,
    CAUSES_SHOWN = 5,
    SUBJECTS_SHOWN = 5
};

enum summary_outcome summary_outcome(const struct summary *summary)
{
    const struct diff *diff = summary->diff_decides ? summary->diff : NULL;
    if (rules_problem(summary->rules) || (diff && diff->blind_spot))
        return SUMMARY_UNJUDGED;
    return rules_count(summary->rules, RULE_FAILED) || (diff && diff->verdict == VERDICT_REGRESSED)
               ? SUMMARY_FAILED
               : SUMMARY_PASSED;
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

static void render_site_line(const struct output *out, const struct profile *profile, uint32_t node,
                             const char *amount)
{
    char *stack = stack_text(profile, node, SHORT_STACK_FRAMES),
         *place = location_text(profile, node_location(profile, node_site(profile, node)));
    output_text(out, STYLE_PLAIN, "%s%s  ", out->markdown ? "  - " : "      ", amount);
    output_hang(out, false);
    output_code(out, STYLE_BOLD, stack);
    output_text(out, STYLE_DIM, "  %s", place);
    output_newline(out);
    free(stack);
    free(place);
}

static void render_remark(const struct output *out, const char *text)
{
    output_text(out, STYLE_DIM, "%s%s", out->markdown ? "  - " : "    ", text);
    output_newline(out);
}

static void render_growth(const struct output *out, const struct profile *profile,
                          const struct limit_result *result, size_t top)
{
    enum unit unit = metric_table[result->stack_metric].unit;
    for (size_t i = 0; i < MIN(result->grown.count, top ?: SITES_SHOWN); i++) {
        const struct site_growth *site = &result->grown.items[i];
        char *amount =
            xasprintf("%s (%s → %s)", format_change(unit, site->new - site->base).text,
                      format_value(unit, site->base).text, format_value(unit, site->new).text);
        render_site_line(out, profile, site->node, amount);
        free(amount);
    }
}

static void render_largest(const struct output *out, const struct profile *profile,
                           const struct limit_result *result, size_t top)
{
    bool forbids = result->limit->kind == LIMIT_FORBID;
    if (!forbids && result->stacks.count > 1)
        render_remark(out, result->has_baseline
                               ? "Nothing grew. These are only the largest:"
                               : "These are only the largest; --baseline CAPTURE shows what grew:");
    for (size_t i = 0; i < MIN(result->stacks.count, top ?: SITES_SHOWN); i++) {
        const struct ranked *stack = &result->stacks.items[i];
        uint32_t node = profile->stacks.items[stack->id].node;
        struct tally tally = compact_tally_expand(&profile->stacks.items[stack->id].tally);
        render_site_line(out, profile, node,
                         forbids ? format_count(stack->value).text
                                 : format_metric(profile, &tally, result->stack_metric).text);
        if (top)
            render_stack(out, profile, node, result->stack_metric, STACK_FRAMES);
    }
}

void render_rule(const struct output *out, const struct rule_result *result, size_t top)
{
    static const char *const labels[] = {"FAIL  ", "ERROR ", "skip  ", "ok    "};
    static const enum style styles[] = {STYLE_BAD, STYLE_BAD, STYLE_WARNING, STYLE_GOOD};
    output_text(out, styles[result->status], "%s", labels[result->status]);
    output_text(out, STYLE_BOLD, "%s%s", result->rule->title,
                result->profile->complete ? "" : " (the capture is incomplete)");
    output_newline(out);
    if (result->problem)
        output_item(out, STYLE_WARNING, "%s", result->problem);
    vec_each (limit, &result->limits) {
        char *text = limit_text(limit);
        output_item(out, limit->passed ? STYLE_DIM : STYLE_BAD, "%s", text);
        free(text);
        (limit->grown.count ? render_growth : render_largest)(out, result->profile, limit, top);
    }
    if (out->markdown)
        output_newline(out);
}

/* Those of every rule's selection, each once. Unmatched patterns have been judged already. */
text_list rules_limitations(const rule_results *results)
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

static void render_verdict(const struct output *out, const struct summary *summary)
{
    static const char *const words[] = {"PASSED", "FAILED", "NOT JUDGED"};
    const rule_results *rules = summary->rules;
    enum summary_outcome outcome = summary_outcome(summary);
    size_t failed = rules_count(rules, RULE_FAILED), unjudged = rules_count(rules, RULE_UNJUDGED),
           skipped = rules_count(rules, RULE_SKIPPED);
    bool regressed = summary->diff && summary->diff->verdict == VERDICT_REGRESSED;
    char *text = xasprintf("%s:", words[failed ? SUMMARY_FAILED : outcome]);
    if (rules->count && (failed || unjudged || !(regressed && summary->diff_decides)))
        text_append(&text, " %zu of %zu rules", failed ?: unjudged ?: outcome ? skipped : rules->count - skipped, rules->count);
    else
        text_append(&text, " %s",
                    regressed ? "worse than the base"
                    : outcome ? "the runs cannot be compared"
                              : "no regression is proven");
    if (failed && unjudged)
        text_append(&text, ", and %zu not judged", unjudged);
    if (skipped && skipped < rules->count)
        text_append(&text, ", with %zu skipped", skipped);
    if (regressed && !outcome)
        text_append(&text, ", but worse than the baseline");
    output_text(out, outcome ? STYLE_BAD : STYLE_GOOD, "%s", text);
    output_newline(out);
    free(text);
}

static void render_cause(const struct output *out, const struct rule_result *result)
{
    const struct limit_result *breach = NULL;
    vec_each (limit, &result->limits)
        if (!limit->passed && (!breach || (limit->grown.count && !breach->grown.count)))
            breach = limit;
    char *text =
        breach ? limit_text(breach) : xstrdup(result->problem ?: "the capture is incomplete");
    output_text(out, STYLE_PLAIN, out->markdown ? "- " : "  - ");
    output_text(out, STYLE_BOLD, "%s", result->rule->title);
    output_text(out, STYLE_PLAIN, ": %s", text);
    free(text);
    if (breach && breach->grown.count) {
        const struct site_growth *site = breach->grown.items;
        char *name = short_name(site->name);
        output_text(out, STYLE_PLAIN, "; grew most in ");
        output_code(out, STYLE_BOLD, name);
        output_text(
            out, STYLE_PLAIN, " (%s)",
            format_change(metric_table[breach->stack_metric].unit, site->new - site->base).text);
        free(name);
    }
    output_newline(out);
}

/* What fails comes first. */
static void render_causes(const struct output *out, const struct summary *summary)
{
    size_t shown = 0;
    if (out->markdown)
        output_newline(out);
    for (enum rule_status status = 0; status < RULE_PASSED; status++) {
        if (status == RULE_SKIPPED && summary->diff) {
            output_text(out, STYLE_PLAIN, "%sAgainst the base: ", out->markdown ? "- " : "  - ");
            render_diff_verdict(out, summary->diff);
        }
        vec_each (result, summary->rules)
            if (result->status == status && shown++ < CAUSES_SHOWN)
                render_cause(out, result);
    }
}

static void render_rules(const struct output *out, const struct summary *summary)
{
    text_list texts = rules_limitations(summary->rules);
    if (out->markdown)
        output_heading(out, "Budget");
    vec_each (text, &texts)
        output_item(out, STYLE_WARNING, "%s", *text);
    if (texts.count || !out->markdown)
        output_newline(out);
    vec_free(&texts);
    for (enum rule_status status = 0; status < RULE_STATUSES; status++)
        vec_each (result, summary->rules)
            if (result->status == status)
                render_rule(out, result, summary->top);
}

void render_summary(const struct output *out, const struct summary *summary)
{
    render_verdict(out, summary);
    if (summary->diff || out->markdown)
        render_causes(out, summary);
    if (summary->rules->count)
        render_rules(out, summary);
    if (summary->diff && (out->markdown || summary->diff_decides)) {
        output_heading(out, "Comparison");
        render_diff_details(out, summary->diff, summary->top ?: SUBJECTS_SHOWN);
    }
}
