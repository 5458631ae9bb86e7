#include "trace/live_waits.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "base/id_map.h"
#include "trace/codec.h"
#include "trace/liveness.h"

static uint64_t time_of(const struct hl_live_header *header, uint64_t cycles)
{
    uint64_t ratio = header->cycles_ratio ?: UINT64_C(1) << 32;
    return header->cycles_origin_ns + (uint64_t)((unsigned __int128)cycles * ratio >> 32);
}

static bool still_waits(const struct state_copy *copy, int live)
{
    uint32_t serial = 0;
    return copy->state.wait_serial % 2 &&
           read_in_order(live, &serial, sizeof serial,
                         copy->offset + offsetof(struct hl_thread_state, wait_serial)) &&
           serial == copy->state.wait_serial;
}

/* The mutex's owner as the wait began, unless it may have let go since. */
static uint32_t owner_of(const struct hl_thread_state *waiter, const state_copies *copies,
                         const struct id_map *by_tid)
{
    uint32_t found = waiter->owner_tid ? id_map_find(by_tid, waiter->owner_tid) : 0;
    const struct hl_thread_state *owner = found ? &copies->items[found - 1].state : NULL;
    return owner && owner->released_cycles[hl_release_slot(waiter->awaited)] <
                        waiter->wait_start_cycles
               ? owner->thread
               : 0;
}

static bool has_held_since(const struct hl_thread_state *state, const void *lock, uint64_t cycles)
{
    for (size_t i = 0; i < HL_MAX_HOLDS && state->holds[i].lock; i++)
        if (state->holds[i].lock == lock && state->holds[i].start_cycles <= cycles)
            return true;
    return false;
}

/* While a signaller keeps the mutex, none that it woke can have returned. They are taken to be
 * those that have waited longest. Returns, for each copy, when it was woken or 0. */
static uint64_t *find_retakers(const state_copies *copies)
{
    uint64_t *woken_cycles = xcalloc(copies->count, sizeof *woken_cycles);
    vec_each (copy, copies) {
        const struct hl_thread_state *signaller = &copy->state;
        for (uint64_t left = signaller->holds[0].lock ? signaller->signal_backlog : 0; left;
             left--) {
            const struct state_copy *oldest = NULL;
            vec_each (other, copies) {
                const struct hl_thread_state *waiter = &other->state;
                if (waiter->wait_serial % 2 && waiter->condition == signaller->signalled &&
                    !woken_cycles[other - copies->items] &&
                    waiter->wait_start_cycles <
                        (oldest ? oldest->state.wait_start_cycles : signaller->signal_cycles))
                    oldest = other;
            }
            if (!oldest ||
                !has_held_since(signaller, oldest->state.awaited, signaller->signal_cycles))
                break;
            woken_cycles[oldest - copies->items] = signaller->signal_cycles;
        }
    }
    return woken_cycles;
}

static void append_holds(byte_buffer *out, const struct hl_thread_state *state,
                         const struct hl_live_header *header)
{
    for (size_t i = 0; i < HL_MAX_HOLDS && state->holds[i].lock; i++) {
        const struct hl_hold *hold = &state->holds[i];
        record_encode(out,
                      &(struct record){
                          .tag = HL_RECORD_HELD,
                          .held = {state->thread, hl_key_context(hold->key), hl_key_node(hold->key),
                                   hold->group, (uint32_t)hl_key_traits(hold->key),
                                   (uintptr_t)hold->lock, time_of(header, hold->start_cycles)}});
    }
    for (size_t i = 0; i < HL_MAX_TAKEN && state->taken[i]; i++)
        record_encode(out, &(struct record){.tag = HL_RECORD_HELD,
                                            .held = {.thread = state->thread,
                                                     .traits = HL_KEY_WAIT_ONLY,
                                                     .address = (uintptr_t)state->taken[i]}});
}

void live_waits_append(byte_buffer *out, const state_copies *copies, int live,
                       const struct hl_live_header *header, bool alive)
{
    uint64_t seen_ns = alive && live_header_is_local(header) ? clock_monotonic_ns() : 0;
    struct id_map by_tid = {0};
    vec_each (copy, copies)
        id_map_intern(&by_tid, copy->state.tid, (uint32_t)(copy - copies->items) + 1);
    uint64_t *woken_cycles = find_retakers(copies);
    bool needs_holders = false;
    vec_each (copy, copies) {
        const struct hl_thread_state *state = &copy->state;
        if (!still_waits(copy, live))
            continue;
        uint64_t woken = woken_cycles[copy - copies->items];
        needs_holders |= state->wait_flags & HL_WAIT_NEEDS_HOLDER;
        record_encode(
            out,
            &(struct record){
                .tag = HL_RECORD_OPEN_WAIT,
                .open_wait = {hl_key_context(state->wait_key), hl_key_node(state->wait_key),
                              state->wait_group, (uint32_t)hl_key_traits(state->wait_key),
                              (uintptr_t)state->awaited, time_of(header, state->wait_start_cycles),
                              state->wait_flags, owner_of(state, copies, &by_tid), seen_ns,
                              woken ? time_of(header, woken) : 0}});
    }
    vec_each (copy, copies)
        if (needs_holders && copy->state.thread)
            append_holds(out, &copy->state, header);
    free(woken_cycles);
    id_map_free(&by_tid);
}
