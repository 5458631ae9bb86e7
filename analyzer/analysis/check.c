#include "analysis/check.h"

#include "analysis/leaks.h"
#include "base/patterns.h"
#include "model/lookup.h"
#include "symbols/symbols.h"

#include <math.h>

static bool refuse_selector(const struct unmatched_pattern *unmatched, struct error *error)
{
    /* The text starts with the option's name and the pattern, as the command line has them. */
    return error_set(error, "%s", unmatched->text + strlen("--"));
}

/* Both runs with no rule's selectors, which are needed only to find a new name. */
struct whole_runs {
    struct profile *base, *new;
};

static void suggest_new_name(struct error *error, struct whole_runs runs, const char *pattern)
{
    const char *name = runs.base ? function_renamed_to(runs.base, runs.new, pattern) : NULL;
    if (name)
        error_set(error,
                  "'%s' is gone, and '%s' does the same work: if it was renamed, change the rule",
                  pattern, name);
}

/* Whether the rule still selects something without this pattern. */
static bool can_do_without(const struct rule_result *result, const struct unmatched_pattern *absent)
{
    size_t given = 0, unmatched_count = 0;
    vec_each (selector, &result->rule->selectors)
        given += selector->selector == absent->selector;
    vec_each (unmatched, &result->profile->unmatched)
        unmatched_count += unmatched->selector == absent->selector;
    return selector_excludes(absent->selector) || given > unmatched_count;
}

/* Sets the status to say whether the rule may be skipped. */
static bool check_selectors(struct rule_result *result, struct whole_runs runs, const char *path,
                            struct error *error)
{
    const struct profile *profile = result->profile;
    vec_each (unmatched, &profile->unmatched) {
        if (selector_names_function(unmatched->selector)
                ? profile_has_function(profile, unmatched->pattern, error)
            : selector_names_file(unmatched->selector)
                ? profile_has_file(profile, unmatched->pattern, error)
                : refuse_selector(unmatched, error))
            continue;
        char *candidates = lookup_candidates(profile, unmatched->pattern);
        bool is_absent = !candidates && !function_is_hooked(unmatched->pattern);
        free(candidates);
        if (is_absent && selector_names_function(unmatched->selector))
            suggest_new_name(error, runs, unmatched->pattern);
        if (result->rule->is_optional && is_absent &&
            selector_names_function(unmatched->selector) &&
            profile_may_hide_function(profile, unmatched->pattern)) {
            is_absent = false;
            error_set(error,
                      "'%s' is not found, but the program is stripped or gone, so it may be there; "
                      "check a build with symbols",
                      unmatched->pattern);
        }
        if (result->rule->is_optional && is_absent && can_do_without(result, unmatched))
            continue;
        vec_each (selector, &result->rule->selectors) {
            if (selector->selector != unmatched->selector ||
                strcmp(selector->pattern, unmatched->pattern) != 0)
                continue;
            result->status = result->rule->is_optional && is_absent ? RULE_SKIPPED : RULE_UNJUDGED;
            return error_wrap(error, "%s: line %d", path, selector->line);
        }
        return false;
    }
    return true;
}

enum { SELECTED = 1, FORBIDDEN = 2 };

static void mark_locations(uint8_t *marks, uint8_t mark, const struct profile *profile,
                           const char *pattern)
{
    bool *matches = locations_matching(profile, pattern);
    for (size_t i = 0; i < profile->locations.count; i++)
        marks[i] |= matches[i] ? mark : 0;
    free(matches);
}

/* Returns whether the rule selects any code. A function says more exactly where than a file does.
 */
static bool mark_selected(uint8_t *marks, const struct rule *rule, const struct profile *profile)
{
    bool by_function = false, by_file = false;
    vec_each (selector, &rule->selectors) {
        by_function |= selector->selector == SELECT_FOCUS;
        if (selector->selector == SELECT_FOCUS)
            mark_locations(marks, SELECTED, profile, selector->pattern);
    }
    vec_each (selector, &rule->selectors) {
        if (by_function || selector->selector != SELECT_FILE)
            continue;
        by_file = true;
        vec_each (location, &profile->locations)
            if (location->file && file_matches(selector->pattern, location->file))
                marks[location - profile->locations.items] |= SELECTED;
    }
    return by_function || by_file;
}

static void judge_forbidden(struct limit_result *result, const struct rule *rule,
                            const struct profile *profile)
{
    uint8_t *locations = xcalloc(profile->locations.count, 1),
            *nodes = xcalloc(profile->nodes.count, 1);
    mark_locations(locations, FORBIDDEN, profile, result->limit->pattern);
    nodes[0] = mark_selected(locations, rule, profile) ? 0 : SELECTED;
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        uint8_t marks =
            nodes[node_parent(profile, node)] | locations[profile->nodes.items[node].location];
        nodes[node] = marks & SELECTED ? marks : 0;
    }
    for (uint32_t id = 0; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        double events =
            (double)stack_sum(stack, SUM_ALLOCS) + (double)stack_sum(stack, SUM_ACQUISITIONS);
        if (nodes[stack->node] & FORBIDDEN && events > 0) {
            vec_push(&result->stacks, (struct ranked){id, node_function(profile, stack->site)->name,
                                                      stack->tally.wide, events});
            result->value += events;
        }
    }
    result->passed = !result->stacks.count;
    free(locations);
    free(nodes);
}

static double as_limited(const struct limit *limit, const struct profile *profile, double amount)
{
    if (limit->kind == LIMIT_PER_SECOND)
        return profile->recorded_ns ? amount * 1e9 / (double)profile->recorded_ns : NAN;
    return limit->kind == LIMIT_PER_OPERATION && amount != 0
               ? amount / (double)profile->segment_runs
               : amount;
}

static void judge_amount(struct limit_result *result, const struct profile *profile)
{
    const struct limit *limit = result->limit;
    result->value =
        as_limited(limit, profile, metric_value(profile, &profile->totals, limit->metric));
    result->passed = result->value <= limit->most;
    result->stack_metric = metric_table[limit->metric].base;
    if (!result->passed)
        result->stacks = rank_stacks(profile, result->stack_metric);
}

/* An estimate from samples passes only with its error, and with the time that may belong to it. */
static bool passes_surely(const struct limit_result *result, const struct profile *profile,
                          struct error *error)
{
    const struct limit *limit = result->limit;
    const struct metric_info *info = &metric_table[limit->metric];
    if (!result->passed || limit->kind == LIMIT_FORBID || info->domain != DOMAIN_SAMPLES)
        return true;
    double error_ns = metric_error(profile, &profile->totals, limit->metric),
           doubt_ns = metric_doubt(profile, limit->metric, false);
    double most =
        as_limited(limit, profile,
                   metric_value(profile, &profile->totals, limit->metric) + error_ns + doubt_ns);
    return most <= limit->most ||
           error_set(error,
                     "%s cannot be judged: the samples give ~%s, but it may be as much as %s; "
                     "raise the limit, or %s",
                     limit->key, format_ns(result->value).text, format_ns(most).text,
                     doubt_ns > error_ns ? "see `heaplock report` for the time that has no stack"
                                         : "record for longer or with a higher --cpu-rate");
}

static bool may_judge(const struct limit *limit, const struct profile *profile, bool names_lock,
                      struct error *error)
{
    bool forbids = limit->kind == LIMIT_FORBID;
    if (profile->unresolved || profile->widened)
        return error_set(error, "%s cannot be judged: %s", limit->key,
                         profile->unresolved ?: profile->widened);
    bool is_of_samples = !forbids && metric_table[limit->metric].domain == DOMAIN_SAMPLES;
    if (is_of_samples && !profile->samples.period_ns)
        return error_set(error, "%s cannot be judged: record with --cpu", limit->key);
    if (profile->sample_bytes && !is_of_samples &&
        (forbids || metric_is_estimate(profile, limit->metric) ||
         profile->unmeasured[limit->metric]))
        return error_set(
            error, "%s needs exact counts, and the capture is sampled; record it without --sample",
            limit->key);
    if (profile->complete && profile->hidden_heap &&
        (forbids || metric_table[limit->metric].domain == DOMAIN_HEAP))
        return error_set(error, "%s cannot be judged: %s", limit->key, profile->hidden_heap);
    if (profile->complete && profile->hidden_locks && !forbids && !names_lock &&
        metric_table[limit->metric].domain == DOMAIN_LOCKS)
        return error_set(error, "%s cannot be judged: %s", limit->key, profile->hidden_locks);
    bool is_of_lost = metric_table[limit->metric].unmeasured & IF_UNSEARCHED;
    /* A breach in some of the processes is one in all. */
    if (profile->complete && !forbids && profile->partial[limit->metric] &&
        !(metric_value(profile, &profile->totals, limit->metric) > limit->most))
        return error_set(error, "%s cannot be judged: %s", limit->key,
                         profile->partial[limit->metric]);
    if (profile->complete && is_of_lost && !profile_was_searched(profile))
        return error_set(error, "%s cannot be judged: record with --leak-check", limit->key);
    if (profile->complete && profile->unmeasured[limit->metric])
        return error_set(error,
                         "%s was not measured for what this rule selects; `heaplock report` lists "
                         "the limitations",
                         metric_table[limit->metric].key);
    if (profile->complete && profile->duration_ns && !profile->recorded_ns)
        return error_set(error,
                         "recording was paused all through what this rule selects; start it first");
    if (forbids && function_is_hooked(limit->pattern))
        return refuse_hooked_function(limit->pattern, error);
    return !forbids || profile_has_function(profile, limit->pattern, error);
}

static bool judge_limit(struct rule_result *result, const struct limit *limit, struct error *error)
{
    const struct profile *profile = result->profile, *baseline = result->baseline;
    bool names_lock = false;
    vec_each (selector, &result->rule->selectors)
        names_lock |= selector->selector == SELECT_LOCK;
    if (!may_judge(limit, profile, names_lock, error))
        return false;
    struct limit_result judged = {.limit = limit};
    if (limit->kind == LIMIT_FORBID)
        judge_forbidden(&judged, result->rule, profile);
    else
        judge_amount(&judged, profile);
    if (profile->complete && !passes_surely(&judged, profile, error))
        return false;
    leaks_finish_ranking(&judged.stacks, limit->metric, SIZE_MAX);
    judged.has_baseline =
        baseline && limit->kind != LIMIT_FORBID && !baseline->unmeasured[judged.stack_metric];
    if (!judged.passed && judged.has_baseline)
        judged.grown = sites_that_grew(baseline, profile, judged.stack_metric);
    result->status = judged.passed ? result->status : RULE_FAILED;
    vec_push(&result->limits, judged);
    return true;
}

static void judge_rule(struct rule_result *result, struct whole_runs runs, const char *path)
{
    struct error error;
    result->status = RULE_UNJUDGED;
    /* In an incomplete capture, what a selector names may be among the losses. It fails anyway. */
    if (result->profile->complete && !check_selectors(result, runs, path, &error)) {
        result->problem = xstrdup(error.text);
        return;
    }
    result->status = result->profile->complete ? RULE_PASSED : RULE_FAILED;
    vec_each (limit, &result->rule->limits) {
        if (judge_limit(result, limit, &error) || result->problem)
            continue;
        if (limit->kind == LIMIT_FORBID &&
            !profile_has_function(result->profile, limit->pattern, &(struct error){""}))
            suggest_new_name(&error, runs, limit->pattern);
        error_wrap(&error, "%s: line %d", path, limit->line);
        result->problem = xstrdup(error.text);
    }
    if (result->problem && result->status == RULE_PASSED)
        result->status = RULE_UNJUDGED;
}

/* What a rule's feed borrows. */
struct rule_query {
    struct filter filter;
    text_list functions;
};

static struct rule_query query_of(const struct rule *rule, const struct filter *common)
{
    struct rule_query query = {.filter = filter_copy(common)};
    vec_each (selector, &rule->selectors)
        if (!selector_excludes(selector->selector) && !selector_only_declares(selector->selector))
            query.filter.patterns[selector->selector].count = 0;
    vec_each (selector, &rule->selectors)
        vec_push(&query.filter.patterns[selector->selector], selector->pattern);
    for (enum selector selector = 0; selector_names_function(selector); selector++)
        vec_each (pattern, &query.filter.patterns[selector])
            vec_push(&query.functions, *pattern);
    vec_each (limit, &rule->limits)
        if (limit->kind == LIMIT_FORBID)
            vec_push(&query.functions, limit->pattern);
    return query;
}

/* `whole` may be null. */
static bool load_rules(rule_results *results, const struct check_request *request, bool is_baseline,
                       struct profile **whole, struct error *error)
{
    struct rule_query *queries = xcalloc(results->count, sizeof *queries);
    struct feed *feeds = xcalloc(results->count + 1, sizeof *feeds);
    for (size_t i = 0; i < results->count; i++) {
        struct rule_result *result = &results->items[i];
        queries[i] = query_of(result->rule, request->filter);
        feeds[i] = (struct feed){.filter = &queries[i].filter,
                                 .profile = is_baseline ? &result->baseline : &result->profile,
                                 .sought_functions = is_baseline ? NULL : &queries[i].functions};
    }
    feeds[results->count] = (struct feed){.filter = request->filter, .profile = whole};
    struct load load = {.paths = is_baseline ? &request->baseline : request->captures->items,
                        .path_count = is_baseline ? 1 : request->captures->count};
    bool loaded = load_feeds(load, feeds, results->count + (whole != NULL), error);
    for (size_t i = 0; i < results->count; i++) {
        filter_free(&queries[i].filter);
        vec_free(&queries[i].functions);
    }
    free(queries);
    free(feeds);
    return loaded;
}

bool budget_check(rule_results *results, const struct check_request *request, struct error *error)
{
    struct whole_runs runs = {0};
    vec_each (rule, &request->budget->rules)
        vec_push(results, (struct rule_result){.rule = rule});
    bool loaded =
        load_rules(results, request, false, request->baseline ? &runs.new : NULL, error) &&
        (!request->baseline || load_rules(results, request, true, &runs.base, error));
    for (size_t i = 0; loaded && i < results->count; i++)
        judge_rule(&results->items[i], runs, request->budget->path);
    profile_free(runs.base);
    profile_free(runs.new);
    return loaded;
}

size_t rules_count(const rule_results *results, enum rule_status status)
{
    size_t count = 0;
    vec_each (result, results)
        count += result->status == status;
    return count;
}

/* A budget never passes on nothing. */
const char *rules_problem(const rule_results *results)
{
    bool all_skipped = rules_count(results, RULE_SKIPPED) == results->count;
    vec_each (result, results)
        if (result->problem && (result->status != RULE_SKIPPED || all_skipped))
            return result->problem;
    return NULL;
}

void rule_results_free(rule_results *results)
{
    vec_each (result, results) {
        vec_each (limit, &result->limits) {
            vec_free(&limit->stacks);
            vec_free(&limit->grown);
        }
        vec_free(&result->limits);
        free(result->problem);
        profile_free(result->profile);
        profile_free(result->baseline);
    }
    vec_free(results);
}
