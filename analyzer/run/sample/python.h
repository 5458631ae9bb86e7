/* Reads a thread's Python frames from outside. A running thread moves on meanwhile, so anything
 * that is read may be rubbish. */
#ifndef RUN_SAMPLE_PYTHON_H
#define RUN_SAMPLE_PYTHON_H

#include "base/id_map.h"
#include "run/sample/log.h"
#include "run/sample/snapshot.h"

#include <heaplock/format/layout.h>

struct python_frame {
    uint64_t group; /* an address among the locals of the native call that runs it */
    uint64_t code, instruction;
};

typedef VEC(struct python_frame) python_frames; /* innermost first */

struct python_reader {
    struct live_memory *memory;
    const struct hl_layout *image;
    struct sample_log *log;
    struct id_map *known_frames; /* of this process */
};

/* Leaves out the calls of the interpreter that began after the snapshot. */
void python_read_frames(const struct python_reader *reader, uint64_t state,
                        const struct snapshot *snapshot, python_frames *frames);
/* Its id in the log; 0 for code that has not begun, or is gone. */
uint32_t python_frame_id(const struct python_reader *reader, const struct python_frame *frame);

#endif
