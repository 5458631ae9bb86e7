/* What the kernel knows of a running process image. */
#ifndef LIVE_PROCESS_SAMPLE_H
#define LIVE_PROCESS_SAMPLE_H

#include "trace/record.h"

#include <stdbool.h>

/* `own_bytes` is from the image's live header. False if the process is gone. Costs one read from
 * /proc. */
bool process_sample(uint32_t pid, uint32_t serial, uint64_t own_bytes,
                    struct sample_record *sample);

#endif
