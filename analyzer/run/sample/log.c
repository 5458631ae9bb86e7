#include "run/sample/log.h"

#include "base/hash.h"
#include "base/id_map.h"
#include "trace/codec.h"

enum { ADDRESS_BITS = 48, MOST_MODULES = 1 << (64 - ADDRESS_BITS), MOST_IDS = 1 << 24 };

/* A definition, by its encoded record. */
struct definition {
    uint32_t id;
    UT_hash_handle hh;
    uint8_t bytes[];
};

struct sample_log {
    struct events_file *file;
    byte_buffer records, scratch;
    uint32_t next_ids[HL_ID_SPACES];
    struct definition *definitions;
    struct id_map native_frames, nodes;
};

/* Other writers' chunks lie between ours, and one of those may be damaged. */
static void begin_batch(struct sample_log *log)
{
    struct record sync = {.tag = HL_RECORD_SYNC};
    memcpy(sync.next_ids, log->next_ids, sizeof sync.next_ids);
    log->records.count = 0;
    record_encode(&log->records, &sync);
}

struct sample_log *sample_log_open(const char *capture_path)
{
    struct events_file *file = events_open(capture_path, &(struct error){""});
    if (!file)
        return NULL;
    struct sample_log *log = xcalloc(1, sizeof *log);
    log->file = file;
    for (enum hl_id_space space = 0; space < HL_ID_SPACES; space++)
        log->next_ids[space] = 1;
    begin_batch(log);
    return log;
}

void sample_log_close(struct sample_log *log)
{
    if (!log)
        return;
    events_close(log->file);
    vec_free(&log->records);
    vec_free(&log->scratch);
    hash_free_all(log->definitions, free);
    id_map_free(&log->native_frames);
    id_map_free(&log->nodes);
    free(log);
}

void sample_log_put(struct sample_log *log, const struct record *record)
{
    record_encode(&log->records, record);
}

uint64_t sample_log_flush(struct sample_log *log)
{
    uint64_t bytes = events_append_encoded(log->file, &log->records, &(struct error){""});
    begin_batch(log);
    return bytes;
}

static uint32_t define(struct sample_log *log, const struct record *record)
{
    enum hl_id_space space = record_id_space(record->tag);
    if (log->next_ids[space] >= (space == HL_ID_MODULE ? MOST_MODULES : MOST_IDS))
        return 0;
    sample_log_put(log, record);
    return log->next_ids[space]++;
}

static uint32_t define_once(struct sample_log *log, const struct record *record)
{
    byte_buffer *key = &log->scratch;
    key->count = 0;
    record_encode(key, record);
    struct definition *known = NULL;
    HASH_FIND(hh, log->definitions, key->items, key->count, known);
    if (known)
        return known->id;
    known = xcalloc(1, sizeof *known + key->count);
    memcpy(known->bytes, key->items, key->count);
    HASH_ADD_KEYPTR(hh, log->definitions, known->bytes, key->count, known);
    return known->id = define(log, record);
}

uint32_t sample_log_module(struct sample_log *log, struct module_record module)
{
    return define_once(log, &(struct record){.tag = HL_RECORD_MODULE, .module = module});
}

uint32_t sample_log_name(struct sample_log *log, const char *name)
{
    return define_once(log, &(struct record){.tag = HL_RECORD_NAME, .name = text_of(name)});
}

uint32_t sample_log_thread(struct sample_log *log, struct thread_record thread)
{
    return define(log, &(struct record){.tag = HL_RECORD_THREAD, .thread = thread});
}

static uint64_t frame_key(uint32_t module, uint64_t address)
{
    return (uint64_t)module << ADDRESS_BITS ^ address;
}

uint32_t sample_log_known_frame(const struct sample_log *log, uint32_t module, uint64_t address)
{
    return id_map_find(&log->native_frames, frame_key(module, address));
}

uint32_t sample_log_frame(struct sample_log *log, struct frame_record frame)
{
    struct record record = {.tag = HL_RECORD_FRAME, .frame = frame};
    if (!frame.module)
        return define_once(log, &record);
    uint32_t id = sample_log_known_frame(log, frame.module, frame.address);
    if (!id && (id = define(log, &record)))
        id_map_intern(&log->native_frames, frame_key(frame.module, frame.address), id);
    return id;
}

uint32_t sample_log_stack(struct sample_log *log, const uint32_t *frames, size_t count)
{
    uint32_t node = 0, fresh[HL_MAX_STACK_DEPTH], *next_id = &log->next_ids[HL_ID_NODE];
    for (uint32_t child;
         count && (child = id_map_find(&log->nodes, id_pair(node, frames[count - 1]))); count--)
        node = child;
    if (!count)
        return node;
    if (*next_id + count >= 1 << HL_NODE_BITS)
        return 0;
    struct record chain = {
        .tag = HL_RECORD_NODES, .id = *next_id, .nodes = {node, (uint32_t)count, fresh}};
    for (size_t i = 0; i < count; i++) {
        fresh[i] = frames[count - 1 - i];
        node = id_map_intern(&log->nodes, id_pair(node, fresh[i]), (*next_id)++);
    }
    sample_log_put(log, &chain);
    return node;
}
