/* Notes each tick's phase and peak. Ticks are joined in runs, so that the memory for them does not
 * grow with a capture's length. */
#include "model/survey/steps.h"

#include <sys/param.h>

/* A mark may come before or after the tick that it starts. */
void tick_runs_take_mark(struct tick_reader *reader, const struct surveyed_image *image,
                         uint64_t time_ns, uint32_t phase)
{
    reader->of_next_tick = (struct tick_mark){reader->of_next_tick.number + 1, phase};
    if (time_ns <= image->last_tick_ns)
        reader->of_open_tick = reader->of_next_tick;
}

static void close_tick(struct tick_reader *reader, struct surveyed_image *image,
                       struct peak_point peak)
{
    if (!image->ticks)
        return;
    peak.tick = image->ticks - 1;
    peak.threads = reader->is_merged ? reader->threads : MAX(peak.threads, reader->threads);
    size_t runs = image->tick_runs.count;
    if (!runs || reader->each_tick || reader->of_open_tick.number != reader->of_last_run.number)
        vec_push(&image->tick_runs, (struct tick_run){image->last_tick_ns, peak.tick,
                                                      reader->of_open_tick.phase, peak});
    else if (peak.bytes > image->tick_runs.items[runs - 1].peak.bytes)
        image->tick_runs.items[runs - 1].peak = peak;
    reader->of_last_run = reader->of_open_tick;
}

/* A tick's peak is told when the tick ends, which is when the next starts. */
void tick_runs_take(struct tick_reader *reader, struct surveyed_image *image,
                    const struct record *record)
{
    if (record->tag == HL_RECORD_SUMMARY) {
        close_tick(reader, image,
                   (struct peak_point){.epoch = record->summary.peak_epoch,
                                       .bytes = record->summary.peak_bytes});
        return;
    }
    close_tick(reader, image,
               (struct peak_point){.threads = record->tick.threads,
                                   .epoch = record->tick.previous_peak_epoch,
                                   .bytes = record->tick.previous_peak_bytes});
    reader->threads = record->tick.threads;
    reader->is_merged = false;
    reader->of_open_tick = reader->of_next_tick;
}
