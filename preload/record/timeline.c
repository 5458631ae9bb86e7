#include "record/timeline.h"

#include "record/api_names.h"
#include "sys/clock.h"
#include "sys/recorder_lock.h"

#include <string.h>

enum { BURST = 8192, PER_SECOND = 100, MAX_METRICS = 64, METRIC_POINTS_PER_TICK = 8 };

struct metric {
    uint32_t name, points; /* set in this tick */
    uint64_t time_ns, value_bits;
};

static PER_IMAGE struct {
    uint64_t spent[3]; /* on spans, on long waits, and on the rest */
    uint64_t unrefunded_ns;
    struct metric metrics[MAX_METRICS];
} timeline;

static uint64_t *spent_on(enum hl_record_tag tag)
{
    return &timeline.spent[tag == HL_RECORD_SPAN ? 0 : tag == HL_RECORD_LONG_WAIT ? 1 : 2];
}

void timeline_flush(struct timeline_queue *queue)
{
    if (!queue->count || !recorder_try_lock())
        return;
    for (const struct timeline_entry *entry = queue->entries; queue->count;
         queue->count--, entry++) {
        STORE(*spent_on(entry->tag), *spent_on(entry->tag) + 1);
        stream_put(entry->tag, entry->fields, entry->count, NULL);
    }
    recorder_unlock();
}

void timeline_put(struct timeline_queue *queue, enum hl_record_tag tag, const uint64_t *fields,
                  size_t count)
{
    if (queue->count == TIMELINE_HELD_BACK)
        timeline_flush(queue);
    if (LOAD(*spent_on(tag)) >= BURST || queue->count == TIMELINE_HELD_BACK) {
        /* Not atomic: this is the common path of a busy program, and the count is only a hint. */
        live_header->summary.losses[HL_LOSS_TIMELINE]++;
        return;
    }
    struct timeline_entry *entry = &queue->entries[queue->count++];
    *entry = (struct timeline_entry){.tag = tag, .count = (uint32_t)count};
    memcpy(entry->fields, fields, count * sizeof *fields);
    timeline_flush(queue);
}

static void write_metric(const struct metric *metric)
{
    stream_put(HL_RECORD_METRIC, FIELDS(metric->time_ns, metric->name, metric->value_bits), NULL);
}

void timeline_set_metric(const char *name, double value)
{
    uint32_t id = api_names_intern(name);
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
