/* What the kernel knows of a running process image. */
#ifndef RUN_PROCESS_SAMPLE_H
#define RUN_PROCESS_SAMPLE_H

#include "trace/folder.h"
#include "trace/record.h"

/* False if the process is gone, or cannot be seen from here. Keeps its `proc_entry` and
 * `cpu_clock` for next time. */
bool process_sample(struct image_name *image, const struct hl_live_header *header,
                    struct sample_record *sample);

#endif
