/* Streams validated records. A file can be read any number of times, and gives the same records.
 *
 * Whatever the bytes, an image gives either no records (it is then `empty` or `damaged`) or:
 * - one PROCESS first and one SUMMARY last, also while unsealed, and never a SYNC;
 * - definitions with ids 1, 2, 3... and ticks with indexes 0, 1, 2... whose times never fall;
 * - only ids (or 0) and ticks already defined, and no stack deeper than READER_MAX_DEPTH;
 * - only counter kinds that are known, wait buckets in range, size classes in range or
 *   HL_SIZE_CLASS_UNKNOWN, and enums in range, except that a lock's kind may be any number.
 * To keep those promises past damage, records marked `lost` stand in. They are zeroed, except that
 * a PROCESS has its pid and the capture's origin, a FRAME is HL_FRAME_UNKNOWN, a NODES is one child
 * of the root with frame 0, a LOCK is HL_LOCK_FIRST_USED, and a TICK repeats the last one's time.
 * Counter values, and times other than those of ticks, are not checked. */
#ifndef TRACE_READER_H
#define TRACE_READER_H

#include "trace/capture.h"
#include "trace/record.h"

enum { READER_MAX_DEPTH = HL_MAX_STACK_DEPTH + 2 }; /* with pseudo frames */

#define RECORD_BIT(tag) (UINT64_C(1) << (tag))
#define ALL_RECORDS UINT64_MAX

/* The record and all it points to last only for the call. */
typedef void record_visitor(void *context, const struct record *record);

/* Visits the records whose RECORD_BIT is in `wanted`. Unwanted COUNTS and NODES cost next to
 * nothing. Damage is no failure: it goes to capture.losses. False if the file cannot be read or
 * has a newer format. A visitor must not read the same capture. If only PROCESS is wanted, reading
 * ends with it, and damage further on goes unnoticed. */
bool image_read(struct capture *capture, struct capture_image *image, uint64_t wanted,
                record_visitor *visit, void *context, struct error *error);

/* Visits the records of the events file, if there is one. While `record` has not finished, the
 * last is a STALL without an end, from the last tick that it gave. */
bool events_read(struct capture *capture, record_visitor *visit, void *context,
                 struct error *error);

#endif
