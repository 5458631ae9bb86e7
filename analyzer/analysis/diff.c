/* The overall verdict. diff_runs.c gathers the figures, and diff_judge.c judges each. */
#include "analysis/diff_data.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"regressed", "improved", "inconclusive", "unchanged"};
    return names[verdict];
}

const char *side_name(enum side side)
{
    return side == SIDE_BASE ? "base" : "new";
}

bool diff_is_rate(const struct diff *diff, enum metric metric)
{
    return diff->options.per_second && metric_table[metric].kind == METRIC_FLOW;
}

const char *diff_test_name(const struct diff *diff)
{
    if (diff_run_count(diff) > SIDES)
        return "Welch's t-test on logarithms with Bonferroni's correction";
    return diff->sampled ? "sampling error with Bonferroni's correction" : NULL;
}

const struct diff_row *diff_total(const struct diff *diff, enum metric metric)
{
    vec_each (row, &diff->rows)
        if (row->kind == SUBJECT_TOTAL && row->metric == metric)
            return row;
    return NULL;
}

void diff_add_limitation(struct diff *diff, char *text)
{
    vec_each (listed, &diff->limitations) {
        if (strcmp(*listed, text) == 0) {
            free(text);
            return;
        }
    }
    vec_push(&diff->limitations, text);
}

static void find_blind_spot(struct diff *diff)
{
    vec_each (miss, &diff->data->misses) {
        bool is_in_base = miss->runs[SIDE_BASE] < diff->runs[SIDE_BASE];
        if (!diff->blind_spot && miss->runs[SIDE_NEW] >= diff->runs[SIDE_NEW] &&
            (!is_in_base || diff->options.needs_matches))
            diff->blind_spot = xasprintf(
                "%s matches nothing in %s", miss->text,
                is_in_base ? "the new runs; if it was renamed, use a wildcard that fits both names"
                           : "any capture");
    }
    const struct metric_info *info = &metric_table[diff->options.metric];
    bool comparable = false;
    vec_each (metric, &diff->metrics)
        comparable |= !diff->data->unmeasured[SIDE_BASE][*metric] &&
                      !diff->data->unmeasured[SIDE_NEW][*metric];
    if (!diff->blind_spot && !comparable)
        diff->blind_spot =
            xasprintf("the two sides measured nothing in common%s",
                      !diff->options.one_metric          ? ""
                      : info->domain == DOMAIN_SAMPLES   ? "; record both with --cpu"
                      : info->unmeasured & IF_UNSEARCHED ? "; record both with --leak-check"
                                                         : "");
}

static enum verdict overall_verdict(const struct diff *diff)
{
    enum verdict verdict = VERDICT_UNCHANGED;
    bool decided = false;
    vec_each (row, &diff->rows) {
        decided |= row->decides;
        if (row->decides && row->verdict < verdict)
            verdict = row->verdict;
    }
    return decided && !diff->blind_spot ? verdict : VERDICT_INCONCLUSIVE;
}

void diff_finish(struct diff *diff)
{
    if (!diff->options.one_metric && (diff->data->unmeasured[SIDE_BASE][METRIC_CPU_NS] ||
                                      diff->data->unmeasured[SIDE_NEW][METRIC_CPU_NS]))
        diff->metrics.count--;
    find_blind_spot(diff);
    diff_judge_rows(diff);
    diff_rank_rows(diff);
    diff->verdict = overall_verdict(diff);
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    struct diff_data *data = diff->data;
    for (int kind = 0; kind < SUBJECT_TOTAL; kind++)
        HASH_CLEAR(hh, data->by_name[kind]);
    vec_each (subject, &data->subjects) {
        free((*subject)->name);
        free((*subject)->values);
        free(*subject);
    }
    vec_free(&data->subjects);
    vec_free(&data->calls);
    id_map_free(&data->call_ids);
    vec_each (miss, &data->misses)
        free(miss->text);
    vec_free(&data->misses);
    free(data->run_seconds);
    free(data);

    vec_each (row, &diff->rows)
        vec_free(&row->callers);
    vec_free(&diff->rows);
    vec_each (text, &diff->limitations)
        free(*text);
    vec_free(&diff->limitations);
    vec_free(&diff->metrics);
    free(diff->blind_spot);
    free(diff);
}
