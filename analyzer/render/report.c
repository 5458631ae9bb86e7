#include "render/report.h"

#include "analysis/hints.h"
#include "analysis/leaks.h"
#include "render/deadlocks.h"
#include "render/diff.h"
#include "render/memory.h"
#include "render/samples.h"
#include "render/thread_time.h"

enum {
    HEAP_ROWS = 8,
    HOT_SPOT_ROWS = 5,
    WAIT_ROWS = 5,
    OTHER_WAIT_ROWS = 3,
    MEMORY_ROWS = 3,
    TELLING_RESIDENT_BYTES = 4 << 20,
    CHOSEN_ROWS = 15,
    STACKS = 3,
    STACK_FRAMES = 8,
    HINTED_ROWS = 3,
    SLIGHT_PCT = 2
};

struct columns {
    enum metric metrics[8];
    size_t count;
};

static bool is_of_lost_blocks(enum metric metric)
{
    return metric_table[metric].unmeasured & IF_UNSEARCHED;
}

static struct columns columns_beside(enum metric by, const struct profile *profile)
{
    static const struct columns heap = {
        {METRIC_BYTES, METRIC_ALLOCS, METRIC_ALLOC_CPU_NS, METRIC_PEAK_BYTES, METRIC_LEAKED_BYTES},
        5};
    static const struct columns samples = {{METRIC_ALLOCS, METRIC_BYTES, METRIC_WAIT_NS}, 3};
    static const struct columns waits = {{METRIC_ACQUISITIONS, METRIC_CONTENDED, METRIC_WAIT_P50_NS,
                                          METRIC_WAIT_P95_NS, METRIC_WAIT_P99_NS,
                                          METRIC_WAIT_MAX_NS},
                                         6};
    static const struct columns locks = {
        {METRIC_ACQUISITIONS, METRIC_CONTENDED, METRIC_WAIT_NS, METRIC_HOLD_NS}, 4};
    static const struct columns lost = {
        {METRIC_LOST_BYTES, METRIC_DIRECTLY_LOST_BYTES, METRIC_LOST_ALLOCS, METRIC_LEAKED_BYTES},
        4};
    static const struct columns leaked = {
        {METRIC_LEAKED_BYTES, METRIC_LOST_BYTES, METRIC_BYTES, METRIC_ALLOCS, METRIC_PEAK_BYTES},
        5};
    static const struct columns mappings = {
        {METRIC_MAPPED_RESIDENT_BYTES, METRIC_MAPPED_LIVE_BYTES, METRIC_MAPPED_BYTES}, 3};
    const struct columns *usual = by == METRIC_WAIT_NS                         ? &waits
                                  : is_of_lost_blocks(by)                      ? &lost
                                  : leaks_set_runtime_apart(by)                ? &leaked
                                  : metric_table[by].domain == DOMAIN_MAPPINGS ? &mappings
                                  : metric_table[by].domain == DOMAIN_SAMPLES  ? &samples
                                  : metric_table[by].domain == DOMAIN_LOCKS    ? &locks
                                                                               : &heap;
    struct columns columns = {0};
    for (size_t i = 0; i < usual->count && by != METRIC_OTHER_WAIT_NS; i++)
        if (usual->metrics[i] != by && !profile->unmeasured[usual->metrics[i]])
            columns.metrics[columns.count++] = usual->metrics[i];
    return columns;
}

static void add_share(struct table *table, const struct profile *profile, const struct tally *tally,
                      enum metric by)
{
    if (by == METRIC_BYTES)
        table_metric(table, profile, tally, METRIC_ALLOC_SHARE_PCT);
    else if (metric_table[by].base == by && metric_table[by].formula != FORMULA_SIGNED_SUM)
        table_value(table, UNIT_PERCENT, metric_share_pct(profile, tally, &profile->totals, by));
    else
        table_cell(table, "%s", "");
}

static void add_baseline(struct table *table, const struct report_options *options,
                         const struct ranked *row, enum metric by)
{
    static const struct tally absent;
    const struct function *function = profile_find_function(options->baseline, row->name);
    const struct tally *tally = !function            ? &absent
                                : options->inclusive ? function_total(options->baseline, function)
                                                     : &function->self;
    double base = metric_value(options->baseline, tally, by);
    table_value(table, metric_table[by].unit, base);
    table_cell(table, "%s", format_change_pct(row->value - base, base).text);
}

static void add_hints(struct table *table, const findings *hints)
{
    char *text = NULL;
    vec_each (hint, hints)
        text_append(&text, "%s%s", text ? "; " : "", hint->text);
    if (text)
        table_note(table, "%s", text);
    free(text);
}

static void render_no_sites(const struct output *out, const struct profile *profile, enum metric by)
{
    if (is_of_lost_blocks(by) && !profile_was_searched(profile))
        output_heading(
            out, "Lost blocks were not looked for: use record --leak-check, or ctl leak-check");
    else if (metric_table[by].domain == DOMAIN_SAMPLES && !profile->samples.period_ns)
        output_heading(out, "CPU and blocked time were not sampled: use record --cpu");
    else if (profile->unmeasured[by])
        output_heading(out, "This selection does not measure %s", metric_table[by].key);
    else if (is_of_lost_blocks(by))
        output_heading(out, "No block is lost");
    else if (leaks_set_runtime_apart(by))
        output_heading(out, "None of the program's blocks is live at exit");
    else
        output_heading(out, "No site has any %s",
                       metric_table[by].domain == DOMAIN_MAPPINGS ||
                               metric_table[by].domain == DOMAIN_SAMPLES
                           ? metric_table[by].key
                           : metric_table[by].label);
}

static void render_ranked_sites(const struct output *out, const struct profile *profile,
                                const struct report_options *options, enum metric by, ranking sites,
                                size_t all)
{
    output_heading(out, "Top %s by %s (%zu of %zu)",
                   options->inclusive ? "functions, with their callees," : "sites",
                   metric_table[by].label, sites.count, all);
    struct columns columns = options->baseline ? (struct columns){0} : columns_beside(by, profile);
    struct table table = {0};
    table_metric_column(&table, by);
    table_column(&table, COLUMN_NUMBER, "share");
    for (size_t i = 0; i < columns.count; i++)
        table_metric_column(&table, columns.metrics[i]);
    if (options->baseline) {
        table_column(&table, COLUMN_NUMBER, "base");
        table_column(&table, COLUMN_NUMBER, "change");
    }
    table_column(&table, COLUMN_NAME, options->inclusive ? "function" : "site");
    table_column(&table, COLUMN_PLACE, "where");

    uint32_t *heaviest = heaviest_stacks(profile, by);
    bool has_hints =
        metric_table[by].domain == DOMAIN_HEAP && !options->inclusive && !is_of_lost_blocks(by);
    findings *hints = has_hints ? hints_find(profile) : NULL;
    vec_each (site, &sites) {
        table_cell(&table, "%s", format_metric_with_error(profile, site->tally, by).text);
        add_share(&table, profile, site->tally, by);
        for (size_t i = 0; i < columns.count; i++)
            table_metric(&table, profile, site->tally, columns.metrics[i]);
        if (options->baseline)
            add_baseline(&table, options, site, by);
        table_cell(&table, "%s", site->name);
        table_location(&table, profile, node_owner(profile, heaviest[site->id], by));
        if (hints && (options->top || site - sites.items < HINTED_ROWS))
            add_hints(&table, &hints[site->id]);
    }
    table_print(&table, out);
    if (hints)
        hints_free(hints, profile);
    free(heaviest);
}

/* For the tables that share the first screen with the main one. */
static void drop_slight_rows(ranking *sites, const struct profile *profile, enum metric by)
{
    while (sites->count > 1 && !is_of_lost_blocks(by) &&
           metric_share_pct(profile, sites->items[sites->count - 1].tally, &profile->totals, by) <
               SLIGHT_PCT)
        sites->count--;
}

static void render_sites(const struct output *out, const struct profile *profile,
                         const struct report_options *options, enum metric by, size_t rows)
{
    if (metric_table[by].is_of_innermost && !options->inclusive && !options->baseline &&
        render_hot_spots(out, profile, by, options->top ?: rows))
        return;
    struct tally *own =
        leaks_set_runtime_apart(by) ? leaks_by_function(profile, options->inclusive) : NULL;
    ranking sites = own ? (ranking){0} : rank_functions(profile, by, options->inclusive);
    for (uint32_t id = 0; own && id < profile->functions.count; id++)
        ranking_add(&sites, profile, by,
                    (struct ranked){id, profile->functions.items[id].name, &own[id], 0}, true);
    size_t all = leaks_finish_ranking(&sites, by, options->top ? options->top : rows);
    if (!options->top && by != options->by)
        drop_slight_rows(&sites, profile, by);
    if (all)
        render_ranked_sites(out, profile, options, by, sites, all);
    else if (options->by_given)
        render_no_sites(out, profile, by);
    vec_free(&sites);
    free(own);
}

static void render_leak_remarks(const struct output *out, const struct profile *profile)
{
    struct tally runtime = leaks_of_runtime(profile);
    bool has_own = metric_value(profile, &runtime, METRIC_LEAKED_BYTES) > 0;
    bool may_search = !profile_was_searched(profile) &&
                      profile->totals.sums[SUM_LEAKED_BYTES] > runtime.sums[SUM_LEAKED_BYTES];
    if (has_own || may_search)
        output_newline(out);
    if (has_own)
        output_item(out, STYLE_DIM,
                    "Not listed: %s that the C and C++ runtimes keep for themselves.",
                    format_metric(profile, &runtime, METRIC_LEAKED_BYTES).text);
    if (may_search)
        output_item(out, STYLE_DIM,
                    "To tell leaks from caches, use record --leak-check and report --by lost.");
}

void render_stacks(const struct output *out, const struct profile *profile, enum metric by,
                   size_t top)
{
    ranking stacks = leaks_rank_stacks(profile, by);
    size_t all = leaks_finish_ranking(&stacks, by, top ? top : STACKS);
    if (all)
        output_heading(out, "Top stacks by %s (%zu of %zu)", metric_table[by].label, stacks.count,
                       all);
    vec_each (stack, &stacks) {
        struct tally tally = compact_tally_expand(&profile->stacks.items[stack->id].tally);
        double share = metric_share_pct(profile, &tally, &profile->totals, metric_table[by].base);
        const char *how = !is_of_lost_blocks(by)                ? ""
                          : tally.sums[SUM_DIRECTLY_LOST_BYTES] ? ", lost directly"
                                                                : ", hanging from lost blocks";
        output_item(out, STYLE_BOLD, "%s (%s)%s",
                    format_metric_with_error(profile, &tally, by).text, format_percent(share).text,
                    how);
        render_stack(out, profile, profile->stacks.items[stack->id].node, by,
                     top ? SIZE_MAX : STACK_FRAMES);
    }
    vec_free(&stacks);
}

static void render_tripwires(const struct output *out, const struct profile *profile, size_t top)
{
    size_t count = profile->tripwire_hits.count;
    if (count)
        output_heading(out, "Tripwire crossed by %zu stack%s", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < count && i < (top ? top : STACKS); i++) {
        const struct tripwire_hit *hit = &profile->tripwire_hits.items[i];
        output_item(out, STYLE_BAD, "%s allocations, %s, %s contended locks",
                    format_count((double)hit->allocs).text, format_bytes((double)hit->bytes).text,
                    format_count((double)hit->contended).text);
        render_stack(out, profile, hit->node, METRIC_ALLOCS, STACK_FRAMES);
    }
}

void render_report(const struct output *out, const struct profile *profile,
                   const struct report_options *options)
{
    enum metric by = options->by;
    size_t top = options->top ? options->top : CHOSEN_ROWS;
    bool has_view =
        options->stacks || options->threads || options->processes || options->size_classes;
    bool is_overview = !has_view && !options->by_given;
    render_profile_header(out, profile);
    render_deadlocks(out, profile);
    if (options->baseline)
        render_against_baseline(out, options->baseline, &options->baseline->totals, profile,
                                &profile->totals);
    else
        render_totals(out, profile, &profile->totals);
    if (!options->baseline) {
        render_sample_totals(out, profile, &profile->totals);
        render_memory(out, profile);
        render_thread_time(out, profile);
        if (is_overview && !options->top)
            render_commonest_sizes(out, profile);
    }
    render_tripwires(out, profile, options->top);

    /* What is live at one moment is a question of whose it is, which takes a stack to answer. */
    bool is_level = by == METRIC_PEAK_BYTES || leaks_set_runtime_apart(by) || is_of_lost_blocks(by);
    if (is_overview)
        render_sites(out, profile, options, METRIC_LOST_BYTES, MEMORY_ROWS);
    bool shows_growth = is_overview && profile_was_attached(profile) &&
                        metric_value(profile, &profile->totals, METRIC_GROWTH_BYTES) > 0;
    if (shows_growth)
        render_sites(out, profile, options, METRIC_GROWTH_BYTES, WAIT_ROWS);
    bool shows_cpu = is_overview && profile->totals.sums[SUM_CPU_NS];
    if (shows_cpu)
        render_sites(out, profile, options, METRIC_CPU_NS, HOT_SPOT_ROWS);
    if (by == METRIC_BLOCKED_NS && !has_view)
        render_system_calls(out, profile, options->top ?: WAIT_ROWS);
    if (!has_view)
        render_sites(out, profile, options, by,
                     options->by_given && !is_level ? CHOSEN_ROWS
                     : shows_cpu || shows_growth    ? MEMORY_ROWS
                                                    : HEAP_ROWS);
    if (options->stacks || (is_level && !has_view))
        render_stacks(out, profile, by, options->top);
    if (!has_view && leaks_set_runtime_apart(by) && !profile->unmeasured[by])
        render_leak_remarks(out, profile);
    if (is_overview && profile->totals.sums[SUM_MAPPED_RESIDENT_BYTES] >= TELLING_RESIDENT_BYTES)
        render_sites(out, profile, options, METRIC_MAPPED_RESIDENT_BYTES, MEMORY_ROWS);
    if (is_overview) {
        if (options->top || profile->totals.sums[SUM_WAIT_NS] >= TRIVIAL_WAIT_NS)
            render_sites(out, profile, options, METRIC_WAIT_NS, WAIT_ROWS);
        render_sites(out, profile, options, METRIC_OTHER_WAIT_NS, OTHER_WAIT_ROWS);
        render_phases_and_segments(out, profile, options->top ? options->top : WAIT_ROWS);
    }
    if (options->size_classes || (is_overview && options->top))
        render_size_classes(out, profile);
    if (options->threads)
        render_threads(out, profile, by, top);
    if (options->processes)
        render_processes(out, profile, by, top);
}
