#include "render/locks.h"

#include "render/deadlocks.h"

#include <math.h>
#include <sys/param.h>

enum { LOCK_ROWS = 6, STORIES = 2, STORY_ROWS = 3, STACK_FRAMES = 4 };

static void add_lock_metric(struct table *table, const struct profile *profile, uint32_t id,
                            enum metric metric)
{
    const struct lock *lock = &profile->locks.items[id];
    if (isnan(lock_metric_value(profile, lock, metric)))
        table_value(table, metric_table[metric].unit, NAN);
    else
        table_metric(table, profile, &lock->tally, metric);
}

static void render_overview(const struct output *out, const struct profile *profile,
                            const ranking *locks, enum metric by)
{
    static const enum metric usual[] = {METRIC_WAIT_NS,      METRIC_ACQUISITIONS, METRIC_CONTENDED,
                                        METRIC_WAIT_P95_NS,  METRIC_WAIT_MAX_NS,  METRIC_HOLD_NS,
                                        METRIC_LOCKED_ALLOCS};
    struct table table = {0};
    table_metric_column(&table, by);
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (usual[i] != by)
            table_metric_column(&table, usual[i]);
    table_column(&table, COLUMN_NAME, "lock");
    vec_each (lock, locks) {
        add_lock_metric(&table, profile, lock->id, by);
        for (size_t i = 0; i < COUNT_OF(usual); i++)
            if (usual[i] != by)
                add_lock_metric(&table, profile, lock->id, usual[i]);
        table_cell(&table, "%s", lock->name);
    }
    table_print(&table, out);
}

static void add_parts(struct table *table, const struct profile *profile,
                      const struct breakdown *parts, const char *role, enum metric metric,
                      double whole, size_t top)
{
    ranking rows = breakdown_rank(parts, profile, metric, top);
    vec_each (row, &rows) {
        uint32_t node = parts->parts.items[row->id].node;
        char *stack = stack_text(profile, node, STACK_FRAMES);
        table_cell(table, "%s", row == rows.items ? role : "");
        table_metric(table, profile, row->tally, metric);
        table_value(table, UNIT_PERCENT, 100 * row->value / whole);
        table_location(table, profile, node_site(profile, node));
        table_cell(table, "%s", stack);
        free(stack);
    }
    vec_free(&rows);
}

static void add_plain_row(struct table *table, const char *role, uint64_t wait_ns, double whole_ns)
{
    table_cell(table, "%s", role);
    table_value(table, UNIT_NS, (double)wait_ns);
    table_value(table, UNIT_PERCENT, 100 * (double)wait_ns / whole_ns);
    table_cell(table, "%s", "");
}

static void render_parties(const struct output *out, const struct profile *profile,
                           const struct lock *lock, const struct lock_breakdown *breakdown,
                           size_t top)
{
    const int64_t *sums = lock->tally.sums;
    double wait_ns = (double)sums[SUM_WAIT_NS];
    struct table table = {0};
    table_column(&table, COLUMN_TEXT, "");
    table_column(&table, COLUMN_NUMBER, "amount");
    table_column(&table, COLUMN_NUMBER, "share");
    table_column(&table, COLUMN_PLACE, "where");
    table_column(&table, COLUMN_NAMES, "site, and its callers");
    add_parts(&table, profile, &breakdown->waiters, "waiters", METRIC_WAIT_NS, wait_ns, top);
    add_parts(&table, profile, &breakdown->holders, "holders", METRIC_CAUSED_WAIT_NS, wait_ns, top);
    if (breakdown->uncharged_ns) {
        add_plain_row(&table, breakdown->holders.parts.count ? "" : "holders",
                      breakdown->uncharged_ns, wait_ns);
        table_cell(&table, "(not charged to any holder)");
    }
    for (size_t i = 0; i < MIN(breakdown->pairs.count, top); i++) {
        const struct blame *pair = &breakdown->pairs.items[i];
        add_plain_row(&table, i ? "" : "pairs", pair->wait_ns, wait_ns);
        table_cell(&table, "%s waited for %s", profile->functions.items[pair->waiter].short_name,
                   profile->functions.items[pair->holder].short_name);
    }
    if (!sums[SUM_WAIT_NS])
        add_parts(&table, profile, &breakdown->users, "taken by", METRIC_ACQUISITIONS,
                  (double)sums[SUM_ACQUISITIONS], top);
    add_parts(&table, profile, &breakdown->allocators, "allocs inside", METRIC_LOCKED_ALLOCS,
              (double)sums[SUM_LOCKED_ALLOCS], top);
    table_print(&table, out);
}

static void render_wait_figures(const struct output *out, const struct profile *profile,
                                const struct lock *lock)
{
    const struct tally *tally = &lock->tally;
    uint64_t counts[WAIT_DECADES];
    tally_wait_decades(tally, counts);
    double contended = (double)tally->sums[SUM_CONTENDED];
    double pct = 100 * contended / fmax((double)tally->sums[SUM_ACQUISITIONS], contended);
    bool is_seen = lock_is_seen_uncontended(lock);
    output_item(out, STYLE_PLAIN, "%s%s; wait p50 %s, p95 %s, p99 %s; p95 of the contended %s",
                is_seen ? format_percent(pct).text : "",
                is_seen ? " of acquisitions contended" : "seen only when it makes a thread wait",
                format_metric(profile, tally, METRIC_WAIT_P50_NS).text,
                format_metric(profile, tally, METRIC_WAIT_P95_NS).text,
                format_metric(profile, tally, METRIC_WAIT_P99_NS).text,
                format_metric(profile, tally, METRIC_CONTENDED_WAIT_P95_NS).text);
    char *histogram = NULL;
    for (unsigned i = 0; i < WAIT_DECADES; i++)
        if (counts[i])
            text_append(&histogram, "%s%s %s %s", histogram ? ", " : "",
                        format_count((double)counts[i]).text,
                        i + 1 < WAIT_DECADES ? "under" : "from",
                        format_ns((double)wait_decade_end_ns(MIN(i, WAIT_DECADES - 2))).text);
    output_item(out, STYLE_PLAIN, "waits: %s", histogram ? histogram : "none");
    free(histogram);
}

static void render_story(const struct output *out, const struct profile *profile,
                         const struct lock *lock, const struct lock_breakdown *breakdown,
                         size_t top)
{
    const int64_t *sums = lock->tally.sums, *reads = lock->read_side.sums;
    char *place =
        location_text(profile, node_location(profile, node_site(profile, lock->origin_node)));
    if (lock->kind == HL_LOCK_RUNTIME)
        output_heading(out, "%s (a runtime's lock, known by its frames)", lock->short_name);
    else
        output_heading(out, "%s (%s, %s%s%s)", lock->short_name, lock_kind_name(lock->kind),
                       lock->origin, *place ? " at " : "", place);
    free(place);
    if (sums[SUM_CONTENDED])
        render_wait_figures(out, profile, lock);
    else if (!sums[SUM_TIMEOUTS] && !profile->unmeasured[METRIC_WAIT_NS])
        output_item(out, STYLE_PLAIN, "nobody waited for it");
    if (lock->open_waits)
        output_item(out, STYLE_WARNING, "%s of those waits had not ended",
                    format_count((double)lock->open_waits).text);
    if (lock->kind == HL_LOCK_RWLOCK)
        output_item(out, STYLE_PLAIN,
                    "read side: %s acquisitions, wait %s; write side: %s acquisitions, wait %s",
                    format_count((double)reads[SUM_ACQUISITIONS]).text,
                    format_ns((double)reads[SUM_WAIT_NS]).text,
                    format_count((double)lock->write_side.sums[SUM_ACQUISITIONS]).text,
                    format_ns((double)lock->write_side.sums[SUM_WAIT_NS]).text);
    if (sums[SUM_FAILED_TRIES] || sums[SUM_TIMEOUTS])
        output_item(out, STYLE_PLAIN, "%s failed tries, %s timeouts",
                    format_metric(profile, &lock->tally, METRIC_FAILED_TRIES).text,
                    format_metric(profile, &lock->tally, METRIC_TIMEOUTS).text);
    if (out->markdown)
        output_newline(out);
    render_parties(out, profile, lock, breakdown, top);
}

static void render_idling(const struct output *out, const struct profile *profile, size_t top)
{
    if (!profile->totals.sums[SUM_IDLE_NS])
        return;
    ranking locks = rank_locks(profile, METRIC_IDLE_NS);
    output_heading(out, "Idle, waiting for work (not contention)");
    struct table table = {0};
    table_metric_column(&table, METRIC_IDLE_NS);
    table_column(&table, COLUMN_NAME, "on, or with mutex");
    for (size_t i = 0; i < MIN(locks.count, top) && locks.items[i].value > 0; i++) {
        table_metric(&table, profile, locks.items[i].tally, METRIC_IDLE_NS);
        table_cell(&table, "%s", locks.items[i].name);
    }
    table_print(&table, out);
    vec_free(&locks);
}

static void add_leading_site(struct table *table, const struct profile *profile,
                             const struct breakdown *parts)
{
    ranking first = breakdown_rank(parts, profile, METRIC_OTHER_WAIT_NS, 1);
    table_cell(table, "%s", first.count ? first.items[0].name : "");
    vec_free(&first);
}

static void render_other_waits(const struct output *out, const struct profile *profile,
                               const struct lock_breakdown *stories, size_t top)
{
    if (!profile->totals.sums[SUM_OTHER_WAIT_NS])
        return;
    ranking locks = rank_locks(profile, METRIC_OTHER_WAIT_NS);
    output_heading(out, "Other waits, for locks or for work (--lock-fn counts them as lock waits)");
    struct table table = {0};
    table_metric_column(&table, METRIC_OTHER_WAIT_NS);
    table_column(&table, COLUMN_NUMBER, "waits")->spareness = 2;
    table_column(&table, COLUMN_NUMBER, "p95")->spareness = 1;
    table_column(&table, COLUMN_TEXT, "type")->spareness = 3;
    table_column(&table, COLUMN_NAME, "on");
    table_column(&table, COLUMN_NAME, "main waiter");
    table_column(&table, COLUMN_NAME, "main waker");
    for (size_t i = 0; i < MIN(locks.count, top) && locks.items[i].value > 0; i++) {
        const struct lock *lock = &profile->locks.items[locks.items[i].id];
        table_metric(&table, profile, &lock->tally, METRIC_OTHER_WAIT_NS);
        table_value(&table, UNIT_COUNT, (double)lock->other_waits.sums[SUM_CONTENDED]);
        table_value(&table, UNIT_NS,
                    tally_wait_percentile_ns(&lock->other_waits, 95, SUM_CONTENDED));
        table_cell(&table, "%s", lock_kind_name(lock->kind));
        table_cell(&table, "%s", lock->name);
        add_leading_site(&table, profile, &stories[locks.items[i].id].other_waiters);
        add_leading_site(&table, profile, &stories[locks.items[i].id].wakers);
    }
    table_print(&table, out);
    vec_free(&locks);
}

static const char *absence_of_waits(const struct profile *profile)
{
    if (profile->totals.sums[SUM_WAIT_NS])
        return "";
    return profile->hidden_locks                     ? ": Go's own are not seen"
           : profile->totals.sums[SUM_OTHER_WAIT_NS] ? ": no wait is known to be for one"
                                                     : ": nobody waited for any";
}

void render_locks(const struct output *out, const struct profile *profile, enum metric by,
                  size_t top)
{
    render_profile_header(out, profile);
    render_deadlocks(out, profile);
    ranking locks = rank_locks(profile, by);
    size_t all = locks.count;
    locks.count = MIN(all, top ? top : LOCK_ROWS);
    if (all)
        output_heading(out, "Locks by %s (%zu of %zu)%s", metric_table[by].label, locks.count, all,
                       absence_of_waits(profile));
    else if (profile->unresolved)
        output_heading(out, "This selection does not measure locks");
    else
        output_heading(out, "No lock was seen%s", absence_of_waits(profile));
    if (all)
        render_overview(out, profile, &locks, by);
    struct lock_breakdown *stories = lock_stories(profile);
    for (size_t i = 0; i < MIN(locks.count, top ? top : STORIES); i++)
        if (!i || top || locks.items[i].value > 0)
            render_story(out, profile, &profile->locks.items[locks.items[i].id],
                         &stories[locks.items[i].id], top ? MAX(top, STORY_ROWS) : STORY_ROWS);
    render_other_waits(out, profile, stories, top ? top : STORY_ROWS);
    render_idling(out, profile, top ? top : STORY_ROWS);
    lock_stories_free(stories, profile);
    vec_free(&locks);
}
