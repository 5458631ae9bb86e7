#include "stream/handover.h"

#include "stream/capture.h"
#include "sys/kernel.h"

#include "heaplock/format/handover.h"

static PER_IMAGE struct hl_handover *handover;

void handover_prepare(void)
{
    if (handover || !control_is_supervised(control_word()))
        return;
    uint64_t offset = live_header->areas_end;
    STORE(handover, live_file_add_area(HL_AREA_HANDOVER, sizeof *handover, sizeof *handover));
    STORE(live_header->handover_offset, handover ? offset : 0);
}

bool handover_is_open(void)
{
    return LOAD(handover) && control_is_supervised(control_word());
}

static struct hl_offer *offer_of(uint32_t number)
{
    return &handover->offers[number % HL_OFFERS];
}

/* Never 0, and the same only for stages that are far apart. */
static uint32_t ticket_of(uint32_t number)
{
    return number * 2 + 1;
}

void handover_offer(uint32_t number, uint64_t offset)
{
    STORE(offer_of(number)->stage_offset, offset);
    STORE(offer_of(number)->ticket, ticket_of(number));
}

void handover_ring(void)
{
    /* The slot comes before the count, so `record` cannot go back to sleep without seeing it. */
    STORE(control->offering[live_header->serial % HL_OFFERING_SLOTS],
          (uint64_t)live_header->presence.pid << 32 | live_header->serial);
    ADD(control->offer_rings, 1);
    SYSCALL(futex, &control->offer_rings, FUTEX_WAKE, 1);
}

uint32_t handover_answer(uint32_t number)
{
    if (!LOAD(handover))
        return 0;
    const struct hl_offer *offer = offer_of(number);
    uint32_t bytes = LOAD(offer->answered) == ticket_of(number) ? LOAD(offer->stored_bytes) : 0;
    return bytes <= HL_STAGE_ANSWER_BYTES ? bytes : 0;
}

void handover_withdraw(uint32_t number)
{
    if (LOAD(handover))
        STORE(offer_of(number)->ticket, 0);
}
