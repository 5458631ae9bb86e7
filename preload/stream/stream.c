#include "stream/stream.h"

#include "stream/capture.h"
#include "stream/handover.h"
#include "stream/presence.h"
#include "stream/trace_file.h"
#include "sys/clock.h"
#include "sys/generation.h"
#include "sys/kernel.h"
#include "sys/memory.h"
#include "sys/text.h"

#include "heaplock/format/handover.h"

#include <string.h>

enum {
    MAX_STAGES = 8192,     /* the compressing thread may go seconds without a CPU */
    PATIENT_BACKLOG = 64,  /* past this, `record` is not waited for */
    PIECE_BYTES = 4 * KIB, /* twice that past the same backlog */
    RESERVE_STEP_BYTES = 16 * KIB,
    RECORD_HEADER_BYTES = 4,
    STALE_SECONDS = 5,
    STALE_MIN_BYTES = 4 * KIB,
};

struct stage {
    struct hl_stage *shared;
    uint64_t offset;                       /* in the live file */
    uint32_t reserved_bytes, answer_bytes; /* of each half of its area, as far as it is resident */
};

static PER_IMAGE struct {
    uint32_t next_ids[HL_ID_SPACES];
    struct stage *current;
    uint8_t *record; /* the one being written */
    uint64_t position, opened_ns;
    struct stage *stages;
    uint32_t stage_count;
    /* A ring of the other stages, in the order they were closed. Each count trails the one before.
     * Lock holders raise the first and the last, and the thread that is compressing the rest. */
    uint16_t *queue;
    uint32_t closed, offered, compressed, reused;
    bool compressing;
} stream;

/* Null if the file is a given one. */
static const char *image_path(uint32_t pid, uint32_t serial, const char *suffix)
{
    static char buffer[PATH_MAX];
    if (!*capture_path())
        return NULL;
    struct text path = TEXT_IN(buffer);
    text_add(&path, capture_path());
    text_add(&path, "/");
    text_add_number(&path, pid, 10);
    text_add(&path, ".");
    text_add_number(&path, serial, 10);
    text_add(&path, suffix);
    return buffer;
}

bool stream_open(void)
{
    uint32_t pid = (uint32_t)SYSCALL(getpid), serial = ADD(control->images, 1) - 1;
    for (int space = 0; space < HL_ID_SPACES; space++)
        stream.next_ids[space] = 1;
    stream.stages = memory_map(MAX_STAGES * (sizeof *stream.stages + sizeof *stream.queue));
    stream.queue = (uint16_t *)(stream.stages + MAX_STAGES);
    int error = stream.stages ? 0 : ENOMEM;
    if (!error)
        error = live_file_create(image_path(pid, serial, HL_LIVE_SUFFIX), serial);
    if (!error)
        error = trace_file_create(image_path(pid, serial, HL_TRACE_SUFFIX), serial, pid);
    if (!error)
        return true;

    presence_resign();
    live_header = NULL;
    SYSCALL(unlinkat, AT_FDCWD, image_path(pid, serial, HL_TRACE_SUFFIX));
    SYSCALL(unlinkat, AT_FDCWD, image_path(pid, serial, HL_LIVE_SUFFIX));
    ADD(control->lost_images, 1);
    if (error == EFBIG || error == ENOMEM || error == ENOSPC || error == EDQUOT || error == ENODEV)
        recording_fail_with(error);
    else
        recording_fail(HL_FAILURE_CREATE, error);
    return false;
}

void stream_publish(void)
{
    uint64_t magic = 0;
    memcpy(&magic, HL_LIVE_MAGIC, sizeof magic);
    STORE(*(uint64_t *)live_header->magic, magic);
}

static bool claim_compressor(void)
{
    return !EXCHANGE(stream.compressing, true);
}

uint32_t stream_backlog(void)
{
    uint32_t compressed = LOAD(stream.compressed);
    return LOAD(stream.closed) - compressed;
}

static struct stage *queued_stage(uint32_t number)
{
    return &stream.stages[stream.queue[number % MAX_STAGES]];
}

/* Makes a chunk of `record`'s answer, or else compresses a piece. False if it did neither. */
static bool advance_oldest(size_t piece_bytes)
{
    uint32_t number = stream.compressed, answer_bytes = handover_answer(number);
    struct stage *stage = queued_stage(number);
    if (answer_bytes > stage->answer_bytes) {
        memory_note_resident(answer_bytes - stage->answer_bytes);
        stage->answer_bytes = answer_bytes;
    }
    const uint8_t *answer = (uint8_t *)stage->shared + HL_STAGE_BYTES;
    if (answer_bytes ? trace_file_append(stage->shared, answer, answer_bytes)
                     : piece_bytes && trace_file_compress(stage->shared, piece_bytes)) {
        handover_withdraw(number);
        stream.offered += stream.offered == number;
        STORE(stage->shared->used, 0);
        STORE(stream.compressed, number + 1);
    }
    return answer_bytes || piece_bytes;
}

static void make_offers(void)
{
    uint32_t first = stream.offered;
    for (; stream.offered - stream.compressed < min_u64(stream_backlog(), HL_OFFERS);
         stream.offered++)
        handover_offer(stream.offered, queued_stage(stream.offered)->offset);
    if (stream.offered != first)
        handover_ring();
}

static bool take_step(void)
{
    bool has_help = handover_is_open();
    uint32_t backlog = stream_backlog();
    size_t piece_bytes = backlog > PATIENT_BACKLOG ? 2 * PIECE_BYTES : has_help ? 0 : PIECE_BYTES;
    bool advanced = backlog && advance_oldest(piece_bytes);
    if (has_help)
        make_offers();
    return advanced;
}

bool stream_compress_some(void)
{
    if (!stream_backlog() || LOAD(stream.compressing) || recording_has_failed())
        return false;
    bool advanced = false;
    uint64_t mask = signals_block(); /* a handler that never returned would keep the claim */
    if (claim_compressor()) {
        advanced = !recording_has_failed() && take_step();
        STORE(stream.compressing, false);
    }
    signals_restore(mask);
    return advanced;
}

static void close_stage(void)
{
    if (!stream.current)
        return;
    handover_prepare();
    stream.position += stream.current->shared->used;
    stream.queue[stream.closed % MAX_STAGES] = (uint16_t)(stream.current - stream.stages);
    STORE(stream.closed, stream.closed + 1);
    stream.current = NULL;
    generation_announce_change();
}

static struct stage *add_stage(void)
{
    if (stream.stage_count == MAX_STAGES) {
        recording_fail(HL_FAILURE_MEMORY, ENOMEM);
        return NULL;
    }
    struct stage *stage = &stream.stages[stream.stage_count];
    *stage = (struct stage){.offset = live_header->areas_end, .reserved_bytes = 2 * KIB};
    stage->shared = live_file_add_area(HL_AREA_STAGE, HL_STAGE_AREA_BYTES, stage->reserved_bytes);
    stream.stage_count += stage->shared != NULL;
    return stage->shared ? stage : NULL;
}

static uint8_t *start_record(enum hl_record_tag tag)
{
    stream.record = stream.current->shared->records + stream.current->shared->used;
    stream.record[0] = (uint8_t)tag;
    return stream.record + 2; /* most lengths take one byte */
}

static bool open_stage(void)
{
    stream.current =
        stream.reused != LOAD(stream.compressed) ? queued_stage(stream.reused++) : add_stage();
    if (!stream.current)
        return false;
    stream.opened_ns = clock_now_ns();
    STORE(stream.current->shared->position, stream.position);
    STORE_FENCE(); /* a reader that sees a new record must see that the stage has moved */
    uint8_t *out = start_record(HL_RECORD_SYNC);
    for (int space = 0; space < HL_ID_SPACES; space++)
        out = hl_varint_put(out, stream.next_ids[space]);
    stream_end(out);
    return true;
}

static size_t bytes_needed(size_t record_bytes)
{
    return sizeof(struct hl_stage) + stream.current->shared->used + RECORD_HEADER_BYTES +
           record_bytes;
}

static OUT_OF_LINE bool make_room(size_t record_bytes)
{
    if (stream.current && bytes_needed(record_bytes) > HL_STAGE_BYTES)
        close_stage();
    if (!stream.current && !open_stage())
        return false;
    struct stage *stage = stream.current;
    if (bytes_needed(record_bytes) <= stage->reserved_bytes)
        return true;
    uint64_t wanted_bytes =
        stage->reserved_bytes + min_u64(stage->reserved_bytes, RESERVE_STEP_BYTES);
    wanted_bytes = min_u64(max_u64(wanted_bytes, bytes_needed(record_bytes)), HL_STAGE_BYTES);
    int error = mapping_reserve((uint8_t *)stage->shared + stage->reserved_bytes,
                                wanted_bytes - stage->reserved_bytes);
    if (error) {
        recording_fail_with(error);
        return false;
    }
    memory_note_resident((int64_t)(wanted_bytes - stage->reserved_bytes));
    stage->reserved_bytes = (uint32_t)wanted_bytes;
    return true;
}

uint8_t *stream_begin(enum hl_record_tag tag, size_t max_bytes)
{
    if (recording_has_failed())
        return NULL;
    if ((!stream.current || bytes_needed(max_bytes) > stream.current->reserved_bytes) &&
        !make_room(max_bytes))
        return NULL;
    return start_record(tag);
}

void stream_end(uint8_t *end)
{
    uint8_t *fields = stream.record + 2;
    size_t length = (size_t)(end - fields);
    size_t shift = (size_t)(length >= 1 << 7) + (length >= 1 << 14);
    if (shift)
        memmove(fields + shift, fields, length);
    hl_varint_put(stream.record + 1, length);
    struct hl_stage *stage = stream.current->shared;
    STORE(stage->used, (uint64_t)(end + shift - stage->records));
}

uint8_t *stream_add_text(uint8_t *out, const void *bytes, size_t length)
{
    length = min_u64(length, HL_MAX_TEXT_BYTES);
    out = hl_varint_put(out, length);
    memcpy(out, bytes, length);
    return out + length;
}

bool stream_put(enum hl_record_tag tag, const uint64_t *fields, size_t count, const char *text)
{
    size_t length = text ? strnlen(text, HL_MAX_TEXT_BYTES) : 0;
    uint8_t *out = stream_begin(tag, (count + 1) * HL_VARINT_MAX_BYTES + length);
    if (!out)
        return false;
    for (size_t i = 0; i < count; i++)
        out = hl_varint_put(out, fields[i]);
    stream_end(text ? stream_add_text(out, text, length) : out);
    return true;
}

uint32_t stream_define(enum hl_id_space space, enum hl_record_tag tag, const uint64_t *fields,
                       size_t count, const char *text)
{
    return stream_put(tag, fields, count, text) ? stream_take_ids(space, 1) : 0;
}

uint32_t stream_take_ids(enum hl_id_space space, uint32_t count)
{
    stream.next_ids[space] += count;
    return stream.next_ids[space] - count;
}

uint32_t stream_next_id(enum hl_id_space space)
{
    return stream.next_ids[space];
}

void stream_close_stale_stage(uint64_t now_ns)
{
    if (stream.current && stream.current->shared->used >= STALE_MIN_BYTES &&
        now_ns > stream.opened_ns + STALE_SECONDS * SECOND_NS)
        close_stage();
}

static void set_spare(uint64_t trace_bytes, uint64_t live_bytes)
{
    if (!claim_compressor())
        return;
    while (!trace_bytes && stream_backlog() && !recording_has_failed())
        advance_oldest(HL_STAGE_BYTES);
    trace_file_set_spare(trace_bytes);
    live_file_set_spare(live_bytes);
    STORE(stream.compressing, false);
}

void stream_settle(void)
{
    close_stage();
    set_spare(0, 0);
}

void stream_reserve_ahead(void)
{
    set_spare(4096UL * MIB, 256UL * MIB);
}
