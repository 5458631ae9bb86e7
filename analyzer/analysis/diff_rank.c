/* Tells the functions that caused a change from those that only call them. */
#include "analysis/diff_data.h"

#include <math.h>

/* +1, -1 or 0 for each subject and slot: the way that its figure noticeably moved. */
typedef int8_t directions[DIFF_SLOTS];

/* For each subject and slot, the change under its calls to functions that moved its own way. */
static struct side_means *explained_by_callees(const struct diff *diff)
{
    const struct diff_data *data = diff->data;
    directions *moved = xcalloc(data->subjects.count, sizeof *moved);
    directions *proven = xcalloc(data->subjects.count, sizeof *proven);
    vec_each (row, &diff->rows) {
        if (row->noticeable)
            moved[row->subject][row->slot] = row->new > row->base ? 1 : -1;
        proven[row->subject][row->slot] = (int8_t)verdict_is_change(row->verdict);
    }
    struct side_means *explained = xcalloc(data->subjects.count, sizeof *explained);
    vec_each (call, &data->calls) {
        for (uint32_t slot = 0; slot < diff->metrics.count; slot++) {
            /* An unproven callee cannot take the place of a proven caller. */
            if (moved[call->callee][slot] == moved[call->caller][slot] &&
                proven[call->callee][slot] >= proven[call->caller][slot])
                explained[call->caller].of[slot][SIDE_NEW] += mean_change(&call->means, slot);
        }
    }
    free(proven);
    free(moved);
    return explained;
}

static bool is_cause(const struct subject *subject, const struct diff_row *row,
                     const struct side_means *explained)
{
    const struct metric_info *info = &metric_table[row->metric];
    double all = mean_change(&subject->total, row->slot);
    /* A percentile can move against the sum that it is split by. Then the waiting site owns it. */
    if (all == 0 || (all > 0) != (row->new > row->base))
        return subject->self.of[row->slot][SIDE_NEW] + subject->self.of[row->slot][SIDE_BASE] > 0;
    double own = fmax(mean_change(&subject->self, row->slot) / all,
                      1 - mean_change(explained, row->slot) / all);
    return own >= 0.5 ||
           (info->base == row->metric && own >= 0.05 && own * fabs(all) >= row->margin);
}

static int compare_shifts(const void *left, const void *right)
{
    const struct caller_shift *a = left, *b = right;
    double larger = fabs(b->values[SIDE_NEW] - b->values[SIDE_BASE]) -
                    fabs(a->values[SIDE_NEW] - a->values[SIDE_BASE]);
    return larger != 0 ? (larger > 0) - (larger < 0) : strcmp(a->name, b->name);
}

static void list_callers(const struct diff_data *data, struct diff_row *row)
{
    const struct subject *subject = data->subjects.items[row->subject];
    for (uint32_t id = subject->first_caller; id; id = data->calls.items[id].next_caller) {
        const struct call *call = &data->calls.items[id];
        struct caller_shift shift = {.name = data->subjects.items[call->caller]->name};
        for (int side = 0; side < SIDES; side++) {
            shift.values[side] = call->means.of[row->slot][side];
            shift.shares_pct[side] =
                percent_of(shift.values[side], subject->total.of[row->slot][side]);
        }
        if (fabs(mean_change(&call->means, row->slot)) > 1e-9 * fabs(shift.values[SIDE_BASE]))
            vec_push(&row->callers, shift);
    }
    vec_sort(&row->callers, compare_shifts);
}

/* The change as a part of the whole run, which makes metrics comparable. */
static double weight_of(const struct diff *diff, const struct diff_row *row)
{
    const double *total = diff->data->subjects.items[TOTAL_SUBJECT]->total.of[row->slot];
    double whole = fmax(fabs(total[SIDE_BASE]), fabs(total[SIDE_NEW]));
    double change = mean_change(&diff->data->subjects.items[row->subject]->total, row->slot);
    return whole > 0 && !isnan(change) ? fabs(change) / whole : 0;
}

/* Causes, locks, totals and then callers, first of what is proven and then of the rest. */
static int rank_of(const struct diff_row *row)
{
    int role = row->kind != SUBJECT_FUNCTION ? (int)row->kind : row->cause ? 0 : 3;
    if (verdict_is_change(row->verdict))
        return (role < SUBJECT_TOTAL ? 0 : 10) + (int)row->verdict * 4 + role;
    return (row->noticeable ? 100 : 200) + (int)row->verdict * 4 + role;
}

static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;
    if (rank_of(a) != rank_of(b))
        return rank_of(a) - rank_of(b);
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : (int)a->slot - (int)b->slot;
}

void diff_rank_rows(struct diff *diff)
{
    struct side_means *explained = explained_by_callees(diff);
    vec_each (row, &diff->rows) {
        row->weight = weight_of(diff, row);
        if (row->kind != SUBJECT_FUNCTION || !row->noticeable)
            continue;
        row->cause =
            is_cause(diff->data->subjects.items[row->subject], row, &explained[row->subject]);
        if (row->cause && metric_table[row->metric].base == row->metric)
            list_callers(diff->data, row);
    }
    free(explained);
    vec_sort(&diff->rows, compare_rows);
}
