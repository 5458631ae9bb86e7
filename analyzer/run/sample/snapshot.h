/* A thread at one moment: its registers, and a copy of the top of its stack. */
#ifndef RUN_SAMPLE_SNAPSHOT_H
#define RUN_SAMPLE_SNAPSHOT_H

#include "run/sample/machine.h"

struct snapshot {
    uint64_t time_ns;
    struct registers registers; /* none is known if the thread has no user half */
    bool is_in_kernel;          /* which also takes page faults and interrupts */
    bool is_in_system_call,
        is_from_signal;   /* the first if that is known without a look at the code */
    const uint8_t *stack; /* from the stack pointer up */
    size_t stack_bytes;
};

/* Takes a word from the copy, if that has it. */
bool snapshot_word(const struct snapshot *snapshot, uint64_t address, uint64_t *word);

/* The memory of a thread's process as it is now. Reading stops no thread. */
struct live_memory {
    uint32_t pid;
    char folder[48]; /* in /proc; empty if that does not show the thread */

    /* Private. */
    bool is_open;
    int descriptor;
    uint64_t page_address; /* of the last one read; 0 for none */
    uint64_t page[4096 / sizeof(uint64_t)];
};

void live_memory_begin(struct live_memory *memory, uint32_t pid, uint32_t tid);
/* Returns how many of the bytes there were. */
size_t live_memory_read(struct live_memory *memory, uint64_t address, void *out, size_t bytes);
/* For aligned words near each other. */
bool live_memory_word(struct live_memory *memory, uint64_t address, uint64_t *word);
void live_memory_end(struct live_memory *memory);

#endif
