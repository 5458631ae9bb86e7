/* Counters: what one thread did in one tick, as kept in the live file and as encoded in a trace.
 *
 * A COUNTS record is: table, sequence, index of its first counter in the table, tick, epoch, and
 * then encoded counters to its end. A table's contents may take several records.
 *
 * Peaks. Each tick has its own peak, and a tick's epoch rises whenever a new one is reached. The
 * heap at the peak (tick T, epoch E) is the sum, over heap counters, of bytes - freed bytes:
 * all of it if the record's tick is before T, or is T with an epoch below E; less its
 * HL_HEAP_SINCE_PEAK if the record's tick is T and its epoch E; and none if its tick is later. */
#ifndef HEAPLOCK_FORMAT_COUNTER_H
#define HEAPLOCK_FORMAT_COUNTER_H

#include "trace.h"
#include "varint.h"

enum { HL_COUNTER_VALUES = 6 };

struct hl_counter {
    uint64_t key;    /* see hl_key */
    uint32_t detail; /* a lock, and above it a wait bucket */
    uint32_t extra;  /* another node; for a heap counter in a live table, its epoch */
    uint64_t values[HL_COUNTER_VALUES];
};

/* Readers skip the kinds that they do not know, up to 14. So a new kind must leave the meaning of
 * the others as it is, and is encoded like any but HL_COUNTER_HEAP. */
enum hl_counter_kind {
    /* Key: the allocating context, node and size class, also for frees. Detail: the innermost
     * lock held while allocating, or 0. */
    HL_COUNTER_HEAP = 0,
    /* The same allocations again, once for each other lock held. Values: allocs and bytes. */
    HL_COUNTER_OUTER_LOCK = 1,
    /* Key: the stack that asked for the lock. Detail: the lock, as in all kinds below. */
    HL_COUNTER_LOCK = 2,
    /* Contended acquisitions in one wait bucket, keyed like a LOCK counter. That includes them,
     * unless they retook a mutex after a condition wait, or have HL_KEY_WAIT_ONLY. Extra: the node
     * that posted a semaphore, or 0. A count may be negative, when a wait that was resumed moves to
     * a later bucket of the same tick. */
    HL_COUNTER_WAIT = 3,
    /* Key: the waiter. Extra: the holder's node. Value: ns. Wait not covered is uncharged. */
    HL_COUNTER_BLOCKED_BY = 4,
    /* Key: the holder. Value: the same ns. With HL_KEY_WAIT_ONLY, the key's nature is that of the
     * wait, and extra is the waiter's node. */
    HL_COUNTER_CAUSED = 5,
    /* Key: the stack in a condition wait. Detail: its mutex. Values: waits and ns. Recorders with
     * HL_SEES_BLOCKING write a WAIT counter instead. */
    HL_COUNTER_IDLE = 6,
    /* Key: the context inside a segment, node 0. Values: runs begun, and ns in those ended. */
    HL_COUNTER_SEGMENT = 7,
    /* Key: a stack that crossed a tripwire. Values: allocations, bytes, contended locks. */
    HL_COUNTER_TRIPWIRE = 8,
    /* Key: the context and node that made a mapping, also for its unmapping. */
    HL_COUNTER_MAPPED = 9,
    /* These are in no trace. Readers make them from the records of the events file. */
    HL_COUNTER_RESIDENT = 10,
    HL_COUNTER_LOST = 11,
    HL_COUNTER_SAMPLES = 12,
    HL_COUNTER_KINDS,
};

enum hl_mapped_value { HL_MAPPED_BYTES, HL_MAPPED_UNMAPPED_BYTES };
enum hl_resident_value { HL_RESIDENT_BYTES, HL_RESIDENT_GROWTH_BYTES };
enum hl_lost_value { HL_LOST_ALLOCS, HL_LOST_BYTES, HL_LOST_DIRECTLY_BYTES };

/* The second and third are parts of the first, and the fifth is part of the fourth. */
enum hl_samples_value {
    HL_SAMPLES_CPU_NS,
    HL_SAMPLES_KERNEL_NS,
    HL_SAMPLES_ALLOCATOR_NS,
    HL_SAMPLES_BLOCKED_NS,
    HL_SAMPLES_UNHOOKED_NS,
    HL_SAMPLES_EACH_NS, /* what one sample stands for */
};

enum hl_heap_value {
    HL_HEAP_ALLOCS,
    HL_HEAP_BYTES,
    HL_HEAP_FREES,
    HL_HEAP_FREED_BYTES,
    HL_HEAP_TEMPORARY,
    HL_HEAP_SINCE_PEAK, /* signed: the part of bytes - freed bytes that fell in this epoch */
};

enum hl_lock_value {
    HL_LOCK_ACQUISITIONS,
    HL_LOCK_HOLD_NS,
    HL_LOCK_FAILED_TRIES,
    HL_LOCK_TIMEOUTS,
    HL_LOCK_TIMEOUT_NS, /* blocked, but in no WAIT counter since nothing was acquired */
    HL_LOCK_OPEN_WAITS, /* signed: waits begun less waits ended. 0 with HL_SEES_BLOCKING. */
};

enum hl_wait_value {
    HL_WAIT_COUNT,
    HL_WAIT_NS,
    HL_WAIT_MAX_NS,
    HL_WAIT_SPUN_NS, /* the part that was spent on a CPU, for locks that spin */
};

enum hl_timed_value { HL_TIMED_COUNT, HL_TIMED_NS }; /* IDLE and SEGMENT */
enum hl_tripwire_value { HL_TRIP_ALLOCS, HL_TRIP_BYTES, HL_TRIP_LOCKS };

/* Key bits, low to high: size class 7, flags 3, kind 4, node 26, context 24. */
enum {
    HL_KEY_CLASS_MASK = 0x7f,
    HL_KEY_REALLOC = 1 << 7,      /* heap: made by growing or shrinking a block */
    HL_KEY_WAIT_ONLY = 1 << 7,    /* locks: of a call that is seen only when it blocks */
    HL_KEY_READ_SIDE = 1 << 8,    /* locks: a shared acquisition of an rwlock */
    HL_KEY_SUPPRESSED = 1 << 8,   /* heap: its leaks do not count. Only readers set it. */
    HL_KEY_IN_ALLOCATOR = 1 << 9, /* locks: taken inside the allocator, serving the size class */
    HL_KEY_KIND_SHIFT = 10,
    HL_KEY_NODE_SHIFT = 14,
    HL_KEY_CONTEXT_SHIFT = HL_KEY_NODE_SHIFT + HL_NODE_BITS,
    HL_KEY_SHAPE_MASK = (1 << HL_KEY_NODE_SHIFT) - 1,
    HL_SIZE_CLASSES = 61,
    HL_SIZE_CLASS_UNKNOWN = HL_KEY_CLASS_MASK, /* the free of an unrecorded block */
};

static inline uint64_t hl_key(uint32_t context, uint32_t node, enum hl_counter_kind kind)
{
    return (uint64_t)context << HL_KEY_CONTEXT_SHIFT | (uint64_t)node << HL_KEY_NODE_SHIFT |
           (uint64_t)kind << HL_KEY_KIND_SHIFT;
}

static inline uint32_t hl_key_context(uint64_t key)
{
    return (uint32_t)(key >> HL_KEY_CONTEXT_SHIFT);
}

static inline uint32_t hl_key_node(uint64_t key)
{
    return (uint32_t)(key >> HL_KEY_NODE_SHIFT) & ((1U << HL_NODE_BITS) - 1);
}

static inline unsigned hl_key_kind(uint64_t key)
{
    return (unsigned)(key & HL_KEY_SHAPE_MASK) >> HL_KEY_KIND_SHIFT;
}

static inline uint64_t hl_key_with_kind(uint64_t key, enum hl_counter_kind kind)
{
    return key ^ (uint64_t)(hl_key_kind(key) ^ kind) << HL_KEY_KIND_SHIFT;
}

/* What the recorder knew of a wait with HL_KEY_WAIT_ONLY. The reader has the last word, since it
 * can name the frames. It takes the place of the size class, so a wait in the allocator has none.
 */
enum hl_wait_nature {
    HL_NATURE_LOCK = 0,
    HL_NATURE_USED_AS_LOCK = 1, /* a semaphore that was posted by a thread that had taken it */
    HL_NATURE_IDLE = 2,
    HL_NATURE_UNKNOWN = 3,
    HL_NATURE_CONDITION = 4, /* until it is signalled */
    HL_NATURE_INPUT = 5,     /* no wait of ours at all, unless its frames are a lock's */
};

static inline unsigned hl_key_nature(uint64_t key)
{
    return key & HL_KEY_WAIT_ONLY && !(key & HL_KEY_IN_ALLOCATOR) ? key & HL_KEY_CLASS_MASK
                                                                  : HL_NATURE_LOCK;
}

/* The bits of a key's shape that are not its kind. */
static inline uint64_t hl_key_traits(uint64_t key)
{
    return key & ((1 << HL_KEY_KIND_SHIFT) - 1);
}

static inline uint32_t hl_detail_lock(uint32_t detail)
{
    return detail & ((1U << HL_LOCK_BITS) - 1);
}

static inline unsigned hl_detail_bucket(uint32_t detail)
{
    return detail >> HL_LOCK_BITS;
}

/* Class 0 is 0..15 bytes, class 1 is 16..31, and so on. */
static inline unsigned hl_size_class(uint64_t bytes)
{
    return 60U - (unsigned)__builtin_clzll(bytes | 8);
}

/* A counter is encoded against the one before it in its record, the first against key 0:
 * a varint with a bit for each field present, the signed change in node, and those fields.
 * Frees are stored as their difference from allocations, which is most often 0. */
enum {
    HL_HAS_SHAPE = 1 << HL_COUNTER_VALUES,
    HL_HAS_DETAIL = HL_HAS_SHAPE << 1,
    HL_HAS_EXTRA = HL_HAS_SHAPE << 2,
    HL_HAS_CONTEXT = HL_HAS_SHAPE << 3,
    HL_COUNTER_MAX_BYTES = 2 + 4 + 2 + 5 + 5 + 4 + HL_COUNTER_VALUES * HL_VARINT_MAX_BYTES,
};

/* `epoch` is the table's. Returns the end of what it wrote. */
static inline uint8_t *hl_counter_put(uint8_t *out, const struct hl_counter *counter,
                                      uint64_t previous_key, uint32_t epoch)
{
    uint64_t key = counter->key;
    uint32_t extra = counter->extra;
    uint64_t values[HL_COUNTER_VALUES];
    for (int i = 0; i < HL_COUNTER_VALUES; i++)
        values[i] = counter->values[i];
    if (hl_key_kind(key) == HL_COUNTER_HEAP) {
        values[HL_HEAP_FREES] = hl_zigzag(values[HL_HEAP_FREES] - values[HL_HEAP_ALLOCS]);
        values[HL_HEAP_FREED_BYTES] =
            hl_zigzag(values[HL_HEAP_FREED_BYTES] - values[HL_HEAP_BYTES]);
        values[HL_HEAP_SINCE_PEAK] = extra == epoch ? hl_zigzag(values[HL_HEAP_SINCE_PEAK]) : 0;
        extra = 0;
    }

    unsigned present = (key ^ previous_key) & HL_KEY_SHAPE_MASK ? HL_HAS_SHAPE : 0;
    present |= counter->detail ? HL_HAS_DETAIL : 0;
    present |= extra ? HL_HAS_EXTRA : 0;
    present |= hl_key_context(key ^ previous_key) ? HL_HAS_CONTEXT : 0;
    for (int i = 0; i < HL_COUNTER_VALUES; i++)
        present |= (unsigned)(values[i] != 0) << i;

    out = hl_varint_put(out, present);
    out = hl_varint_put(out, hl_zigzag((uint64_t)hl_key_node(key) - hl_key_node(previous_key)));
    if (present & HL_HAS_SHAPE)
        out = hl_varint_put(out, key & HL_KEY_SHAPE_MASK);
    if (present & HL_HAS_DETAIL)
        out = hl_varint_put(out, counter->detail);
    if (present & HL_HAS_EXTRA)
        out = hl_varint_put(out, extra);
    if (present & HL_HAS_CONTEXT)
        out = hl_varint_put(out, hl_key_context(key));
    for (int i = 0; i < HL_COUNTER_VALUES; i++)
        if (values[i])
            out = hl_varint_put(out, values[i]);
    return out;
}

__attribute__((always_inline)) static inline bool
hl_field_get(const uint8_t **in, const uint8_t *end, bool present, uint64_t *value)
{
    return !present || hl_varint_get(in, end, value);
}

/* Replaces *counter, which holds the one before (zeroed at a record's start), with the next.
 * False if the bytes are malformed. Ids are within their bit widths but otherwise unchecked. */
static inline bool hl_counter_get(const uint8_t **in, const uint8_t *end,
                                  struct hl_counter *counter)
{
    uint64_t present = 0, node_change = 0, detail = 0, extra = 0;
    uint64_t shape = counter->key & HL_KEY_SHAPE_MASK, context = hl_key_context(counter->key);
    if (!hl_varint_get(in, end, &present) || !hl_varint_get(in, end, &node_change) ||
        !hl_field_get(in, end, present & HL_HAS_SHAPE, &shape) ||
        !hl_field_get(in, end, present & HL_HAS_DETAIL, &detail) ||
        !hl_field_get(in, end, present & HL_HAS_EXTRA, &extra) ||
        !hl_field_get(in, end, present & HL_HAS_CONTEXT, &context))
        return false;
    uint64_t node = hl_key_node(counter->key) + hl_unzigzag(node_change);
    if (present >= HL_HAS_CONTEXT << 1 || shape > HL_KEY_SHAPE_MASK || node >> HL_NODE_BITS ||
        context >> HL_CONTEXT_BITS || detail >> 32 || extra >> HL_NODE_BITS)
        return false;

    counter->key = hl_key((uint32_t)context, (uint32_t)node, HL_COUNTER_HEAP) | shape;
    counter->detail = (uint32_t)detail;
    counter->extra = (uint32_t)extra;
    uint64_t *values = counter->values;
#pragma GCC unroll 6
    for (int i = 0; i < HL_COUNTER_VALUES; i++) {
        values[i] = 0;
        if (!hl_field_get(in, end, present >> i & 1, &values[i]))
            return false;
    }
    if (hl_key_kind(counter->key) == HL_COUNTER_HEAP) {
        values[HL_HEAP_FREES] = hl_unzigzag(values[HL_HEAP_FREES]) + values[HL_HEAP_ALLOCS];
        values[HL_HEAP_FREED_BYTES] =
            hl_unzigzag(values[HL_HEAP_FREED_BYTES]) + values[HL_HEAP_BYTES];
        values[HL_HEAP_SINCE_PEAK] = hl_unzigzag(values[HL_HEAP_SINCE_PEAK]);
    }
    return true;
}

#endif
