/* Tells a function that took over another's work from one that does new work. */
#include "analysis/diff_data.h"

#include <math.h>

static bool is_about(double amount, double other)
{
    return fabs(amount - other) <= 0.1 * fabs(other);
}

static bool has_twin(const struct diff_data *data, const struct subject *heir, uint32_t slot,
                     bool counts_blocks)
{
    vec_each (each, &data->subjects) {
        const struct subject *gone = *each;
        if (gone->kind == heir->kind && !gone->active[SIDE_NEW] &&
            is_about(gone->total.of[slot][SIDE_BASE], heir->total.of[slot][SIDE_NEW]) &&
            (!counts_blocks ||
             is_about(gone->leaked_blocks[SIDE_BASE], heir->leaked_blocks[SIDE_NEW])))
            return true;
    }
    return false;
}

static void add_to_handover(struct handover *handover, const struct subject *subject, double change)
{
    if (!subject->active[SIDE_BASE])
        handover->taken += change;
    else if (change < 0)
        handover->given -= change;
}

void diff_sum_handovers(struct diff *diff)
{
    struct diff_data *data = diff->data;
    vec_each (each, &data->subjects) {
        const double *blocks = (*each)->own_leaked_blocks;
        add_to_handover(&data->block_handover, *each, blocks[SIDE_NEW] - blocks[SIDE_BASE]);
        for (uint32_t slot = 0; slot < diff->metrics.count; slot++)
            add_to_handover(&data->handovers[slot], *each, mean_change(&(*each)->self, slot));
    }
}

/* As when a function is split in several, or is no longer inlined. */
static bool balances(struct handover handover)
{
    return handover.given >= 0.9 * handover.taken && handover.given <= 2 * handover.taken;
}

bool diff_shows_in_total(const struct diff *diff, const struct diff_row *row)
{
    struct subject *const *subjects = diff->data->subjects.items;
    double own = mean_change(&subjects[row->subject]->total, row->slot);
    return own != 0 && mean_change(&subjects[TOTAL_SUBJECT]->total, row->slot) / own >= 0.5;
}

bool diff_has_only_moved(const struct diff *diff, const struct diff_row *row)
{
    const struct diff_data *data = diff->data;
    const struct subject *subject = data->subjects.items[row->subject];
    if (subject->active[SIDE_BASE] == subject->active[SIDE_NEW])
        return false;
    if (subject->active[SIDE_BASE] || metric_table[row->metric].base != row->metric)
        return !diff_shows_in_total(diff, row);
    /* Another leak that shrank excuses a new one only if it was as many blocks too. */
    bool leaks_itself = metric_is_of_leaks(row->metric) &&
                        subject->self.of[row->slot][SIDE_NEW] >= (row->new - row->base) / 2;
    return (!leaks_itself && !diff_shows_in_total(diff, row)) ||
           has_twin(data, subject, row->slot, leaks_itself) ||
           (subject->self.of[row->slot][SIDE_NEW] > 0 && balances(data->handovers[row->slot]) &&
            (!leaks_itself || balances(data->block_handover)));
}
