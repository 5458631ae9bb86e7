/* A digest in the making. */
#ifndef RUN_FOLD_DRAFT_H
#define RUN_FOLD_DRAFT_H

#include "heaplock/format/digest.h"
#include "trace/source.h"

/* A zeroed one is empty. */
struct draft {
    VEC(byte_buffer) chunks;
    uint32_t defined[HL_ID_SPACES];
};

/* What a fold copies first, and as it is. */
bool draft_is_definition(const struct record *record);
void draft_put(struct draft *draft, const struct record *record);
/* Whole records, none of which is a definition. */
void draft_put_encoded(struct draft *draft, const byte_buffer *records);

/* The file that stands for all before `file->stop_offset`, where the chunk has this position. It is
 * empty if the draft is longer than what it stands for. */
byte_buffer draft_encode(const struct draft *draft, const struct source_file *file,
                         uint64_t position);
void draft_free(struct draft *draft);

#endif
