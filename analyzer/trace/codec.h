/* Records to bytes and back, both driven by one table of their fields. */
#ifndef TRACE_CODEC_H
#define TRACE_CODEC_H

#include "trace/bytes.h"

enum { RECORD_MAX_TEXTS = 4 };

struct record_texts {
    char text[RECORD_MAX_TEXTS][HL_MAX_TEXT_BYTES + 1];
};

bool record_tag_is_known(unsigned tag);
/* The id space in which a record defines something, or HL_ID_SPACES. */
enum hl_id_space record_id_space(unsigned tag);
enum hl_record_tag record_tag_defining(enum hl_id_space space);

/* Fills in the fields of `record`, whose tag is set and known. Ids must be below `next_ids`. Leaves
 * the cursor at the counters of a COUNTS record and at the start of a NODES record. */
bool record_decode(struct cursor *fields, const uint32_t next_ids[HL_ID_SPACES],
                   struct record *record, struct record_texts *texts);

/* A NODES record needs its `id`. Counters go into as many records as they need. */
void record_encode(byte_buffer *out, const struct record *record);

#endif
