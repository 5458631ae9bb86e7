#include "record/timeline.h"

#include "record/names.h"
#include "sys/clock.h"
#include "sys/recorder_lock.h"

#include <string.h>

enum { BURST = 8192, PER_SECOND = 100, MAX_METRICS = 64, METRIC_POINTS_PER_TICK = 8 };

struct metric {
    uint32_t name, points; /* set in this tick */
    uint64_t time_ns, value_bits;
};

static PER_IMAGE struct {
    uint64_t spent[2]; /* on spans, and on long waits */
    uint64_t unrefunded_ns;
    struct metric metrics[MAX_METRICS];
} timeline;

void timeline_put(enum hl_record_tag tag, const uint64_t *fields, size_t count)
{
    uint64_t *spent = &timeline.spent[tag == HL_RECORD_LONG_WAIT];
    if (LOAD(*spent) >= BURST || !recorder_lock()) {
        /* Not atomic: this is the common path of a busy program, and the count is only a hint. */
        live_header->summary.losses[HL_LOSS_TIMELINE]++;
        return;
    }
    STORE(*spent, *spent + 1);
    stream_put(tag, fields, count, NULL);
    recorder_unlock();
}

static void write_metric(const struct metric *metric)
{
    stream_put(HL_RECORD_METRIC, FIELDS(metric->time_ns, metric->name, metric->value_bits), NULL);
}

void timeline_set_metric(const char *name, double value)
{
    uint32_t id = names_intern(name);
    if (!id || !recorder_lock())
        return;
    struct metric *metric = timeline.metrics, *end = metric + MAX_METRICS;
    while (metric < end && metric->name && metric->name != id)
        metric++;
    if (metric == end) {
        recording_count_loss(HL_LOSS_NAMES);
    } else {
        metric->name = id;
        metric->time_ns = clock_now_ns();
        memcpy(&metric->value_bits, &value, sizeof value);
        if (++metric->points <= METRIC_POINTS_PER_TICK)
            write_metric(metric);
    }
    recorder_unlock();
}

void timeline_end_tick(uint64_t elapsed_ns)
{
    timeline.unrefunded_ns += elapsed_ns;
    uint64_t refund = timeline.unrefunded_ns / (SECOND_NS / PER_SECOND);
    timeline.unrefunded_ns %= SECOND_NS / PER_SECOND;
    for (size_t i = 0; i < COUNT_OF(timeline.spent); i++)
        STORE(timeline.spent[i], timeline.spent[i] - min_u64(timeline.spent[i], refund));
    for (size_t i = 0; i < MAX_METRICS && timeline.metrics[i].name; i++) {
        if (timeline.metrics[i].points > METRIC_POINTS_PER_TICK)
            write_metric(&timeline.metrics[i]);
        timeline.metrics[i].points = 0;
    }
}
