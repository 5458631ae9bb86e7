/* Reads the captures and fits what the page shows into its size limit. */
#include "analysis/evaluation.h"
#include "dashboard/page.h"
#include "dashboard/page_parts.h"
#include "render/json.h"
#include "render/signals.h"

enum {
    MAX_DATA_BYTES = 9000000, /* with the code, under the 10 MB that review sites accept */
    MAX_NODES = 100000,       /* beyond this a browser is slow to follow a selection */
    MIN_NODES = 1000,
    MAX_INTERVALS = 300,
};

struct run_data {
    struct profile *profile;
    struct slices slices;
};

static void run_data_free(struct run_data *run)
{
    profile_free(run->profile);
    slices_free(&run->slices);
}

/* Also adds the timeline, the info and the evaluation to `data`. */
static bool load_current(struct run_data *run, json_t *data, const struct page_request *request,
                         struct error *error)
{
    struct timeline timeline;
    struct activities activities = {0};
    struct evidence evidence = {0};
    enum { TIMELINE, SLICES, EVIDENCE };
    struct feed feeds[EVIDENCE + EVIDENCE_FEEDS] = {
        [TIMELINE] = timeline_feed(&timeline, request->filter,
                                   (struct timeline_options){.max_intervals = MAX_INTERVALS}),
        [SLICES] = slices_feed(&run->slices, &activities, &timeline, request->filter)};
    feeds[SLICES].profile = &run->profile;
    evidence_feeds(&feeds[EVIDENCE], &evidence, request->filter);
    bool loaded = load_feeds((struct load){&request->path, 1, request->progress}, feeds,
                             COUNT_OF(feeds), error);
    if (loaded) {
        struct evaluation evaluation = evaluation_make(&evidence, false);
        json_object_set_new(data, "timeline", page_timeline_json(&timeline, &activities));
        json_object_set_new(data, "info", page_info_json(run->profile, &timeline));
        json_object_set_new(data, "evaluation", evaluation_json(&evaluation));
        evaluation_free(&evaluation);
    }
    evidence_free(&evidence);
    activities_free(&activities);
    timeline_free(&timeline);
    return loaded;
}

/* A baseline has a clock of its own, so no range applies to it: it is one slice. */
static bool load_baseline(struct run_data *run, const struct page_request *request,
                          struct error *error)
{
    struct feed feed = slices_feed(&run->slices, NULL, NULL, request->filter);
    feed.profile = &run->profile;
    return load_feeds((struct load){&request->baseline, 1, request->progress}, &feed, 1, error);
}

static size_t bytes_in_page(const char *text)
{
    size_t bytes = 0;
    for (; *text; text++)
        bytes += *text == '<' ? strlen("\\u003c") : 1;
    return bytes;
}

static char *dump_within_limit(json_t *data, const struct run_data *current,
                               const struct run_data *baseline)
{
    for (size_t nodes = MAX_NODES;; nodes /= 2) {
        json_object_set_new(data, "current",
                            page_profile_json(current->profile, &current->slices, nodes));
        if (baseline->profile)
            json_object_set_new(data, "baseline",
                                page_profile_json(baseline->profile, &baseline->slices, nodes));
        char *text = json_dumps(data, JSON_COMPACT | JSON_REAL_PRECISION(12));
        if (!text || nodes < MIN_NODES || bytes_in_page(text) <= MAX_DATA_BYTES)
            return text;
        free(text);
    }
}

char *page_data(const struct page_request *request, struct error *error)
{
    json_t *data = json_pack("{ss so sn}", "version", HEAPLOCK_VERSION, "metrics",
                             page_metrics_json(), "baseline");
    struct run_data current = {0}, baseline = {0};
    char *text = NULL;
    if (load_current(&current, data, request, error) &&
        (!request->baseline || load_baseline(&baseline, request, error))) {
        text = dump_within_limit(data, &current, &baseline);
        if (!text)
            error_set(error, "%s: out of memory while making the page", request->path);
    }
    run_data_free(&current);
    run_data_free(&baseline);
    json_decref(data);
    return text;
}
