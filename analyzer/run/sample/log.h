/* Writes stack samples to the events file, and defines what they refer to. Each definition returns
 * an id, which is 0 once the format has no more. */
#ifndef RUN_SAMPLE_LOG_H
#define RUN_SAMPLE_LOG_H

#include "trace/events.h"

struct sample_log;

/* Null if the file cannot be written. */
struct sample_log *sample_log_open(const char *capture_path);
/* Takes null. */
void sample_log_close(struct sample_log *log);

/* The same module, name or frame always has the same id. A frame is of a module, a pseudo-frame,
 * or Python's. */
uint32_t sample_log_module(struct sample_log *log, struct module_record module);
uint32_t sample_log_name(struct sample_log *log, const char *name);
uint32_t sample_log_frame(struct sample_log *log, struct frame_record frame);
/* For a frame of a module: its id if it has one, else 0. */
uint32_t sample_log_known_frame(const struct sample_log *log, uint32_t module, uint64_t address);
/* For at most HL_MAX_STACK_DEPTH frames, innermost first. */
uint32_t sample_log_stack(struct sample_log *log, const uint32_t *frames, size_t count);
uint32_t sample_log_thread(struct sample_log *log, struct thread_record thread);

void sample_log_put(struct sample_log *log, const struct record *record);
/* Returns the bytes that it added to the capture. After 0, nothing more may be written. */
uint64_t sample_log_flush(struct sample_log *log);

static inline uint32_t sample_log_pseudo_frame(struct sample_log *log, enum hl_pseudo_frame frame)
{
    return sample_log_frame(log, (struct frame_record){.address = frame});
}

#endif
