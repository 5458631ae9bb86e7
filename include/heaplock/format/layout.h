/* What the recorder keeps in a process's memory, for those who look in from outside: to split its
 * RSS into parts, and to find its lost blocks. Addresses are the process's. None of this is stored,
 * so it has a version of its own, and whoever finds another version does not look. */
#ifndef HEAPLOCK_FORMAT_LAYOUT_H
#define HEAPLOCK_FORMAT_LAYOUT_H

#include "counter.h"

enum { HL_LAYOUT_VERSION = 4 };

/* Of the recorder's file: the code that calls the allocator for the program, and the code that
 * calls its other real functions. */
#define HL_HEAP_HOOKS_SECTION ".heaplock.heap_hooks"
#define HL_HOOKS_SECTION ".heaplock.hooks"

/* A sparse array has one word for each granule of the address space. Its root points to branches,
 * and those to leaves. A leaf covers 16 MiB of addresses, and a branch 4096 leaves. */
enum { HL_SPARSE_LEAF_BITS = 24, HL_SPARSE_BRANCH_BITS = 12 };

/* The shadow map is such an array, with an entry where each recorded block starts. An entry has a
 * counter key's context and node. Below them, low to high: the size plus one, a bit for the
 * sampler, and the block's place in its granule. A size too large for its field is in the next
 * granule's word, above a size field of 0. Blocks smaller than a granule have an array with finer
 * ones, if the allocator packs them. */
enum {
    HL_SHADOW_GRANULE_BITS = 5, /* glibc's blocks start at least 32 bytes apart */
    HL_SHADOW_FINE_BITS = 3,
    HL_SHADOW_SIZE_BITS = 11,
    HL_SHADOW_SIZE_MASK = (1 << HL_SHADOW_SIZE_BITS) - 1,
    HL_SHADOW_PLACE_SHIFT = HL_SHADOW_SIZE_BITS + 1,
    HL_SHADOW_PLACE_MASK = 3 << HL_SHADOW_PLACE_SHIFT,
};

/* An entry whose top bit is set has a short context, and above that a hint for the recorder: where
 * the allocating thread had the block's counter. */
enum { HL_SHADOW_HINT_BITS = 13, HL_SHADOW_HINT_SHIFT = 63 - HL_SHADOW_HINT_BITS };

static inline uint64_t hl_shadow_without_hint(uint64_t entry)
{
    return entry >> 63 ? entry & ((UINT64_C(1) << HL_SHADOW_HINT_SHIFT) - 1) : entry;
}

/* How far into its granule an entry's block starts. */
static inline uint64_t hl_shadow_place(uint64_t entry)
{
    return (entry & HL_SHADOW_PLACE_MASK) >> (HL_SHADOW_PLACE_SHIFT - HL_SHADOW_FINE_BITS);
}

/* The recorder's own mappings, in no order. A slot with an end of 0 is empty. */
enum { HL_OWN_SLOTS = 1 << 15 };

struct hl_own_table {
    uint64_t count; /* above HL_OWN_SLOTS if some did not fit */
    struct hl_own_slot {
        uint64_t start, end;
    } slots[HL_OWN_SLOTS];
};

/* Memory that came from a hooked mmap, mremap or sbrk. A cell with an end of 0 is empty. */
struct hl_range {
    uint64_t start, end;
    uint64_t owner;  /* a counter key's context and node, or one of the two below */
    uint64_t serial; /* rises with each mapping */
    uint32_t children[2];
};

enum { HL_OWNER_UNRECORDED = 1, HL_OWNER_ALLOCATOR = 2 };

/* Cells are numbered from 0 through chunks that double in size. */
enum { HL_RANGE_CHUNKS = 22, HL_RANGE_FIRST_CELLS = 64 };

struct hl_range_table {
    uint64_t cells;        /* that have been in use */
    uint64_t first_serial; /* earlier ranges were inherited, and their owners mean nothing here */
    uint64_t chunks[HL_RANGE_CHUNKS];
};

static inline uint64_t hl_range_owner(const struct hl_range_table *table,
                                      const struct hl_range *range)
{
    return range->serial < table->first_serial && range->owner != HL_OWNER_ALLOCATOR
               ? HL_OWNER_UNRECORDED
               : range->owner;
}

/* A module as its record has it, so that `record` can get hold of the file while that is possible.
 */
struct hl_listed_module {
    uint64_t previous; /* the address of the one listed before, or 0 */
    uint64_t file_bytes, mtime_ns;
    uint32_t path_bytes, build_id_bytes;
    char texts[]; /* the path, then the build ID */
};

enum hl_layout_flag {
    HL_LAYOUT_UNRECORDED_BLOCKS = 1 << 0, /* from before a fork or an attach, or from a pause */
    HL_LAYOUT_SAMPLED = 1 << 1,
    HL_LAYOUT_NESTED_STACKS = 1 << 2, /* live frames may lie below a thread's stack pointer */
    HL_LAYOUT_HEAP_UNSEEN = 1 << 3,   /* malloc's calls may pass the hooks by */
    HL_LAYOUT_CHECKS_AT_EXIT = 1 << 4,
    HL_LAYOUT_USES_SLACK = 1 << 5, /* it has asked how much room a block really has */
    HL_LAYOUT_SANDBOXED = 1 << 6,  /* by its own seccomp filter, which a rare call may offend */
};

/* A process that is about to exit asks to be looked at, and waits on this word as a futex. Without
 * an `exiting_tid`, it asks only for its modules to be seen. */
enum hl_request { HL_REQUEST_NONE, HL_REQUEST_ASKED, HL_REQUEST_TAKEN, HL_REQUEST_DONE };

enum { HL_SAVED_REGISTERS = 12 }; /* the most that a call preserves, on any CPU */

/* Part of the live file's header. */
struct hl_layout {
    uint16_t version, address_bits;
    uint32_t flags;
    uint32_t family; /* the serial of the image that this one is, or is a fork of */
    /* From a thread's pointer to a word that is not 0 while it is in realloc: the size plus one. */
    int32_t resizing_offset;
    uint64_t shadow_root, fine_root; /* the second may be 0 */
    uint64_t own_table, range_table;
    uint64_t live_bytes;                             /* the address of a signed count */
    uint64_t measured_own_bytes;                     /* written from outside */
    uint64_t last_module;                            /* an hl_listed_module, or 0 */
    uint64_t python_code_type, python_minor_version; /* 0 unless Python's frames are read */

    uint32_t request, exiting_tid;
    uint64_t exiting_stack;     /* where its live frames begin */
    uint64_t exiting_registers; /* where HL_SAVED_REGISTERS words hold them */
    uint64_t exiting_thread_pointer;
};

#endif
