#include "run/sample/snapshot.h"

#include "base/file_io.h"
#include "base/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool snapshot_word(const struct snapshot *snapshot, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - snapshot->registers.values[MACHINE_SP];
    if (offset >= snapshot->stack_bytes || snapshot->stack_bytes - offset < sizeof *word)
        return false;
    memcpy(word, snapshot->stack + offset, sizeof *word);
    return true;
}

void live_memory_begin(struct live_memory *memory, uint32_t pid, uint32_t tid)
{
    memory->pid = pid;
    *memory->folder = '\0';
    if (proc_is_ours())
        snprintf(memory->folder, sizeof memory->folder, "/proc/%u/task/%u", pid, tid);
    memory->is_open = false;
    memory->page_address = 0;
}

size_t live_memory_read(struct live_memory *memory, uint64_t address, void *out, size_t bytes)
{
    if (!memory->is_open) {
        char path[64];
        snprintf(path, sizeof path, "%s/mem", memory->folder);
        memory->descriptor = *memory->folder ? open(path, O_RDONLY | O_CLOEXEC) : -1;
        memory->is_open = true;
    }
    ssize_t count =
        memory->descriptor < 0 ? 0 : pread(memory->descriptor, out, bytes, (off_t)address);
    return count > 0 ? (size_t)count : 0;
}

bool live_memory_word(struct live_memory *memory, uint64_t address, uint64_t *word)
{
    uint64_t offset = address % sizeof memory->page, page = address - offset;
    if (!page || address % sizeof *word)
        return false;
    if (page != memory->page_address)
        memory->page_address =
            live_memory_read(memory, page, memory->page, sizeof memory->page) == sizeof memory->page
                ? page
                : 0;
    *word = memory->page_address ? memory->page[offset / sizeof *word] : 0;
    return memory->page_address;
}

void live_memory_end(struct live_memory *memory)
{
    if (memory->is_open)
        close_if_open(memory->descriptor);
}
