#include "run/compressor.h"

#include "base/file_io.h"
#include "heaplock/format/handover.h"
#include "trace/chunk_writer.h"
#include "trace/folder.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

struct compressor {
    const struct control *control;
    pthread_t thread;
    bool is_stopping;
    struct chunk_writer writer;
    byte_buffer records;
};

/* The length of the answer, or 0. */
static uint32_t compress_stage(struct compressor *compressor, int live, uint64_t offset)
{
    struct hl_stage stage;
    if (!read_in_order(live, &stage, sizeof stage, offset) || stage.area.type != HL_AREA_STAGE ||
        stage.area.bytes != HL_STAGE_AREA_BYTES || stage.used > HL_STAGE_BYTES - sizeof stage)
        return 0;
    byte_buffer *records = &compressor->records, *out = &compressor->writer.out;
    vec_reserve(records, HL_STAGE_BYTES);
    if (!read_in_order(live, records->items, stage.used, offset + sizeof stage))
        return 0;
    out->count = 0;
    chunk_put_payload(&compressor->writer, records->items, stage.used);
    return out->count <= HL_STAGE_ANSWER_BYTES &&
                   write_in_order(live, out->items, out->count, offset + HL_STAGE_BYTES)
               ? (uint32_t)out->count
               : 0;
}

#define OFFER_FIELD(offer, field, offset)                                                          \
    &(offer).field, sizeof(offer).field, (offset) + offsetof(struct hl_offer, field)

static void answer(struct compressor *compressor, int live, uint64_t offset)
{
    struct hl_offer offer;
    if (!read_in_order(live, OFFER_FIELD(offer, ticket, offset)) || !offer.ticket ||
        !read_in_order(live, OFFER_FIELD(offer, stage_offset, offset)))
        return;
    offer.answered = offer.ticket;
    offer.stored_bytes = compress_stage(compressor, live, offer.stage_offset);
    if (offer.stored_bytes && write_in_order(live, OFFER_FIELD(offer, stored_bytes, offset)))
        write_in_order(live, OFFER_FIELD(offer, answered, offset));
}

/* The live file is not mapped, since its process may cut it short. */
static void serve_image(struct compressor *compressor, uint32_t pid, uint32_t serial)
{
    int live =
        folder_open_image(compressor->control->folder_fd, pid, serial, HL_LIVE_SUFFIX, O_RDWR);
    struct hl_live_header header;
    struct hl_handover seen;
    if (read_in_order(live, &header, sizeof header, 0) && header.handover_offset &&
        read_in_order(live, &seen, sizeof seen, header.handover_offset) &&
        seen.area.type == HL_AREA_HANDOVER)
        for (size_t i = 0; i < HL_OFFERS; i++)
            if (seen.offers[i].ticket && seen.offers[i].ticket != seen.offers[i].answered)
                answer(compressor, live,
                       header.handover_offset + offsetof(struct hl_handover, offers[i]));
    close_if_open(live);
}

static void *serve(void *context)
{
    struct compressor *compressor = context;
    struct hl_control *page = compressor->control->page;
    /* Or on waking it could take the CPU from the very call that woke it. */
    if (sched_getscheduler(0) != SCHED_IDLE)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    for (;;) {
        uint32_t rings = __atomic_load_n(&page->offer_rings, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(&compressor->is_stopping, __ATOMIC_SEQ_CST))
            return NULL;
        for (size_t i = 0; i < HL_OFFERING_SLOTS; i++) {
            uint64_t image = __atomic_exchange_n(&page->offering[i], 0, __ATOMIC_SEQ_CST);
            if (image)
                serve_image(compressor, (uint32_t)(image >> 32), (uint32_t)image);
        }
        syscall(SYS_futex, &page->offer_rings, FUTEX_WAIT, rings, NULL, NULL, 0);
    }
}

struct compressor *compressor_start(const struct control *control)
{
    struct compressor *compressor = xcalloc(1, sizeof *compressor);
    compressor->control = control;
    if (pthread_create(&compressor->thread, NULL, serve, compressor) == 0)
        return compressor;
    free(compressor);
    return NULL;
}

void compressor_stop(struct compressor *compressor)
{
    if (!compressor)
        return;
    uint32_t *rings = &compressor->control->page->offer_rings;
    __atomic_store_n(&compressor->is_stopping, true, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(rings, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, rings, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    pthread_join(compressor->thread, NULL);
    chunk_writer_free(&compressor->writer);
    vec_free(&compressor->records);
    free(compressor);
}
