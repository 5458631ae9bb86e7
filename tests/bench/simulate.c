/* simulate MINUTES CAPTURE: writes the capture of a steady server, as the recorder would over that
 * long: a tick every 100 ms, in which 200 of 5,000 stacks allocate and 20 wait for a lock. */
#include "../unit/builder.h"

#include "heaplock/format/wait_bucket.h"

#include <stdio.h>
#include <stdlib.h>

enum { STACKS = 5000, ACTIVE = 200, WAITING = 20, TICK_NS = 100000000, TICKS_PER_CHUNK = 30 };

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    struct builder *builder = builder_open();
    const struct text name = TEXT_LITERAL("server");
    builder_image(builder, &(struct process_record){.pid = 7,
                                                    .start_ns = TICK_NS,
                                                    .cpus = 2,
                                                    .interval_ns = TICK_NS,
                                                    .host = name,
                                                    .executable = name,
                                                    .allocator = name,
                                                    .arguments = name});
    uint32_t context = builder_context(builder, "main", NULL, NULL),
             lock = builder_lock(builder, "table_lock");
    static uint32_t nodes[STACKS];
    for (int i = 0; i < STACKS; i++) {
        char functions[96];
        snprintf(functions, sizeof functions, "main;serve;route_%d;handle_%d;site_%d", i % 10,
                 i % 100, i % 499);
        nodes[i] = builder_stack(builder, functions);
    }
    for (long tick = 0, ticks = strtol(argv[1], NULL, 10) * 600; tick < ticks; tick++) {
        builder_tick(builder, (uint64_t)(tick + 1) * TICK_NS);
        struct hl_counter counters[ACTIVE + 2 * WAITING], *next = counters;
        for (int i = 0; i < ACTIVE; i++) {
            uint32_t node = nodes[random() % STACKS];
            uint64_t allocs = 1 + (uint64_t)random() % 100, bytes = 16 + node % 1000,
                     wait_ns = (uint64_t)random() % 100000;
            *next++ = (struct hl_counter){
                .key = hl_key(context, node, HL_COUNTER_HEAP) | hl_size_class(bytes),
                .values = {allocs, allocs * bytes, allocs, allocs * bytes}};
            if (i >= WAITING)
                continue;
            *next++ =
                (struct hl_counter){hl_key(context, nodes[i], HL_COUNTER_LOCK), lock, 0, {allocs}};
            *next++ = (struct hl_counter){hl_key(context, nodes[i], HL_COUNTER_WAIT),
                                          lock | hl_wait_bucket(wait_ns) << HL_LOCK_BITS,
                                          0,
                                          {1, wait_ns, wait_ns}};
        }
        builder_add(builder, (struct record){.tag = HL_RECORD_COUNTS,
                                             .counts = {.table = 1,
                                                        .sequence = (uint64_t)tick,
                                                        .tick = (uint32_t)tick,
                                                        .count = (uint32_t)(next - counters),
                                                        .counters = counters}});
        if (tick % TICKS_PER_CHUNK == 0)
            builder_flush(builder);
    }
    int status = rename(builder_finish(builder), argv[2]);
    builder_close(builder);
    return status != 0;
}
