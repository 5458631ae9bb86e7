/* Writes synthetic captures for tests, with stored symbols. Aborts on failure.
 *
 *     struct builder *builder = builder_open();
 *     builder_image(builder, &(struct process_record){.pid = 7, .start_ns = 1000});
 *     builder_tick(builder, 1000);
 *     builder_count(builder, (struct hl_counter){
 *         .key = hl_key(builder_context(builder, "main", NULL, NULL),
 *                       builder_stack(builder, "main;parse"), HL_COUNTER_HEAP) | hl_size_class(64),
 *         .values = {[HL_HEAP_ALLOCS] = 1, [HL_HEAP_BYTES] = 64}});
 *     const char *path = builder_finish(builder);
 *     ...
 *     builder_close(builder);
 */
#ifndef TESTS_BUILDER_H
#define TESTS_BUILDER_H

#include "trace/record.h"

struct builder;

/* Makes a capture in a new temporary folder. */
struct builder *builder_open(void);
/* Ends the image before, and starts one with module 1 defined. The first one's start is the
 * capture's origin. */
void builder_image(struct builder *builder, const struct process_record *process);
/* The same for an image that consists of these bytes, whatever they are. */
void builder_raw_image(struct builder *builder, const uint8_t *records, size_t count);
/* Adds any record as it is, and returns the id if it is a definition. COMMAND, EXIT and RUN go to
 * the events file. An image given no SUMMARY gets one that says it exited at its last tick. */
uint32_t builder_add(struct builder *builder, struct record record);
/* Ends the current chunk. */
void builder_flush(struct builder *builder);

/* These define whatever is new, and return the same id for the same arguments within an image. */
uint32_t builder_name(struct builder *builder, const char *name);
uint32_t builder_stack(struct builder *builder, const char *functions); /* "outer;inner" */
/* `phase` and `segment` may be null. */
uint32_t builder_context(struct builder *builder, const char *thread, const char *phase,
                         const char *segment);
uint32_t builder_lock(struct builder *builder, const char *global); /* a mutex */

/* Starts the next tick, with no CPU time or peak; use builder_add for those. */
void builder_tick(struct builder *builder, uint64_t time_ns);
/* Adds a counter to the last tick, in epoch 0. */
void builder_count(struct builder *builder, struct hl_counter counter);

/* Returns the capture's path, which lasts until builder_close deletes the capture. */
const char *builder_finish(struct builder *builder);
void builder_close(struct builder *builder);

#endif
