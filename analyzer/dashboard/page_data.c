/* Reads the captures and fits what the page shows into its size limit. */
#include "analysis/evaluation.h"
#include "dashboard/page.h"
#include "dashboard/page_parts.h"
#include "render/diff.h"
#include "render/signals.h"

enum {
    MAX_DATA_BYTES = 9000000, /* with the code, under the 10 MB that review sites accept */
    MAX_NODES = 100000,       /* beyond this a browser is slow to follow a selection */
    MIN_NODES = 1000,
    MAX_INTERVALS = 300,
    MAX_CHANGES = 1000,
};

/* Also adds the timeline, the info and the evaluation to `data`. */
static bool load_current(struct sliced_run *run, json_t *data, const struct page_request *request,
                         struct error *error)
{
    struct timeline timeline;
    struct evidence evidence = {0};
    enum { TIMELINE, SLICES, EVIDENCE };
    struct feed feeds[EVIDENCE + EVIDENCE_FEEDS] = {
        [TIMELINE] = timeline_feed(&timeline, request->filter,
                                   (struct timeline_options){.max_intervals = MAX_INTERVALS}),
        [SLICES] = sliced_run_feed(run, &timeline, request->pinned_ns, request->filter)};
    evidence_feeds(&feeds[EVIDENCE], &evidence, request->filter);
    bool loaded = load_feeds((struct load){&request->path, 1, request->progress}, feeds,
                             COUNT_OF(feeds), error);
    if (loaded) {
        struct evaluation evaluation = evaluation_make(&evidence, false);
        json_object_set_new(data, "timeline", page_timeline_json(&timeline, run));
        json_object_set_new(data, "info", page_info_json(run->profile, &timeline));
        json_object_set_new(data, "evaluation", evaluation_json(&evaluation));
        evaluation_free(&evaluation);
    }
    evidence_free(&evidence);
    timeline_free(&timeline);
    return loaded;
}

/* A baseline has a clock of its own, so no range applies to it: it is one slice. */
static bool load_baseline(struct sliced_run *run, const struct page_request *request,
                          struct error *error)
{
    struct feed feed = sliced_run_feed(run, NULL, NULL, request->filter);
    return load_feeds((struct load){&request->baseline, 1, request->progress}, &feed, 1, error);
}

/* What `diff` says, with its first line. */
static json_t *comparison_json(const struct profile *base, const struct profile *new)
{
    struct diff *diff = diff_new(&(struct diff_options){0}, 1, 1);
    diff_add_run(diff, SIDE_BASE, base);
    diff_add_run(diff, SIDE_NEW, new);
    diff_finish(diff);
    size_t count = 0, length = 0;
    while (count < diff->rows.count && count < MAX_CHANGES && diff->rows.items[count].noticeable)
        count++;
    json_t *object = diff_json(diff, count);
    char *sentence = NULL;
    struct output out = {.file = open_memstream(&sentence, &length)};
    if (out.file) {
        render_diff_verdict(&out, diff);
        fclose(out.file);
    }
    json_object_set_new(object, "sentence", json_text(sentence ?: ""));
    free(sentence);
    diff_free(diff);
    return object;
}

static size_t bytes_in_page(const char *text)
{
    size_t bytes = 0;
    for (; *text; text++)
        bytes += *text == '<' ? strlen("\\u003c") : 1;
    return bytes;
}

static char *dump_within_limit(json_t *data, const struct sliced_run *current,
                               const struct sliced_run *baseline, bool has_source)
{
    if (baseline->profile)
        json_object_set_new(data, "diff", comparison_json(baseline->profile, current->profile));
    for (size_t nodes = MAX_NODES;; nodes /= 2) {
        json_object_set_new(data, "current", page_profile_json(current, nodes, has_source));
        if (baseline->profile)
            json_object_set_new(data, "baseline", page_profile_json(baseline, nodes, false));
        char *text = json_dumps(data, JSON_COMPACT | JSON_REAL_PRECISION(15));
        if (!text || nodes < MIN_NODES || bytes_in_page(text) <= MAX_DATA_BYTES)
            return text;
        free(text);
    }
}

char *page_data(const struct page_request *request, struct error *error)
{
    json_t *data = json_pack("{ss so sn sn}", "version", HEAPLOCK_VERSION, "metrics",
                             page_metrics_json(), "baseline", "diff");
    struct sliced_run current = {0}, baseline = {0};
    char *text = NULL;
    if (load_current(&current, data, request, error) &&
        (!request->baseline || load_baseline(&baseline, request, error))) {
        text = dump_within_limit(data, &current, &baseline, request->has_source);
        if (!text)
            error_set(error, "%s: out of memory while making the page", request->path);
    }
    sliced_run_free(&current);
    sliced_run_free(&baseline);
    json_decref(data);
    return text;
}
