#include "record/api_names.h"

#include "stream/stream.h"
#include "sys/map.h"
#include "sys/recorder_lock.h"
#include "sys/text.h"

enum { MAX_NAMES = 1 << 14, MAX_SEGMENT_PATHS = 1 << 16 };

static PER_IMAGE struct map names_by_hash, segments;

static uint32_t define(struct map *map, uint64_t key, enum hl_id_space space,
                       const uint64_t *fields, size_t count, const char *text)
{
    bool is_name = space == HL_ID_NAME;
    uint32_t id = 0;
    if (map->count < (is_name ? MAX_NAMES : MAX_SEGMENT_PATHS) && recorder_lock()) {
        id = (uint32_t)map_find(map, key);
        if (!id && (id = stream_define(space, is_name ? HL_RECORD_NAME : HL_RECORD_SEGMENT, fields,
                                       count, text)))
            map_set(map, key, id);
        recorder_unlock();
    }
    if (!id)
        recording_count_loss(HL_LOSS_NAMES);
    return id;
}

uint32_t api_names_intern(const char *name)
{
    char buffer[NAME_BYTES];
    struct text copy = TEXT_IN(buffer);
    text_add(&copy, name ? name : "");
    uint64_t key = hash_bytes(0, buffer, copy.length);
    uint32_t id = (uint32_t)map_find(&names_by_hash, key);
    return id ? id : define(&names_by_hash, key, HL_ID_NAME, NO_FIELDS, buffer);
}

uint32_t api_names_intern_segment(uint32_t enclosing, uint32_t name)
{
    uint64_t key = (uint64_t)enclosing << 32 | name;
    uint32_t id = (uint32_t)map_find(&segments, key);
    return id ? id : define(&segments, key, HL_ID_SEGMENT, FIELDS(enclosing, name), NULL);
}
