#include "unwind/memo.h"

#include "sys/memory.h"

#include <string.h>

enum {
    FIRST_BYTES = 16 * KIB,
    MOST_BYTES = 4 * MIB,
    ALL_THREADS_BYTES = 8 * MIB, /* past this, no memo grows beyond its first size */
    BYTES_PER_SLOT = 64,
    MOST_WORDS = 250,
    FIRST_ENTRY = 64,
};

static PER_IMAGE int64_t total_bytes;

static struct memo_entry *entry_at(const struct memo *memo, uint32_t offset)
{
    return (struct memo_entry *)(memo->memory + offset);
}

static uint32_t slot_bytes(uint32_t capacity_bytes)
{
    return capacity_bytes / BYTES_PER_SLOT * sizeof(uint32_t);
}

void memo_clear(struct memo *memo)
{
    static const uint64_t nothing[sizeof(struct memo_entry) / sizeof(uint64_t)];
    if (!memo->capacity_bytes) {
        *memo = (struct memo){.memory = (uint8_t *)nothing,
                              .slots = (uint32_t *)nothing,
                              .hash_shift = 63,
                              .passing.node = memo->passing.node};
        return;
    }
    memset(memo->slots, 0, slot_bytes(memo->capacity_bytes));
    memo->used_bytes = FIRST_ENTRY + slot_bytes(memo->capacity_bytes);
}

void memo_release(struct memo *memo)
{
    if (memo->capacity_bytes > FIRST_BYTES) {
        memory_unmap(memo->memory, memo->capacity_bytes);
        memory_note_resident(-(int64_t)memo->capacity_bytes);
        ADD(total_bytes, -(int64_t)memo->capacity_bytes);
        memo->capacity_bytes = 0;
    }
    memo_clear(memo);
}

/* Starts afresh, in more memory if that is allowed. What is still in use soon comes back. */
static void renew(struct memo *memo)
{
    uint32_t bytes = memo->capacity_bytes ? memo->capacity_bytes * 4 : FIRST_BYTES;
    bool may_grow = bytes == FIRST_BYTES ||
                    (bytes <= MOST_BYTES && LOAD(total_bytes) + bytes <= ALL_THREADS_BYTES);
    uint8_t *memory = may_grow ? memory_map(bytes) : NULL;
    if (!memory) {
        memo_clear(memo);
        return;
    }
    if (memo->capacity_bytes)
        memory_unmap(memo->memory, memo->capacity_bytes);
    ADD(total_bytes, bytes - memo->capacity_bytes);
    memory_note_resident(bytes - memo->capacity_bytes);
    *memo = (struct memo){.memory = memory,
                          .slots = (uint32_t *)(memory + FIRST_ENTRY),
                          .hash_shift = 64 - (unsigned)__builtin_ctz(bytes / BYTES_PER_SLOT),
                          .passing.node = memo->passing.node,
                          .used_bytes = FIRST_ENTRY + slot_bytes(bytes),
                          .capacity_bytes = bytes};
}

void memo_prepare(struct memo *memo)
{
    if (!memo->capacity_bytes) {
        renew(memo);
        memo_clear(memo);
    }
}

static uint16_t groups_bytes(size_t words)
{
    return (uint16_t)((words + MEMO_GROUP_WORDS - 1) / MEMO_GROUP_WORDS *
                      sizeof(struct memo_group));
}

static uint16_t distance_at(const struct memo_entry *entry, uint32_t index)
{
    return memo_groups(entry)[index / MEMO_GROUP_WORDS].distances[index % MEMO_GROUP_WORDS];
}

static uintptr_t value_at(const struct memo_entry *entry, uint32_t index)
{
    return memo_groups(entry)[index / MEMO_GROUP_WORDS].values[index % MEMO_GROUP_WORDS];
}

/* Returns the new entry's offset, or 0. */
static uint32_t remember(struct memo *memo, const struct trail *trail, hook_frame frame,
                         uint32_t node)
{
    struct memo_entry *entry = entry_at(memo, memo->used_bytes);
    *entry = (struct memo_entry){
        .frame = frame, .node = node, .groups_bytes = groups_bytes(trail->count)};
    for (size_t i = 0; i < round_up(trail->count, MEMO_GROUP_WORDS); i++) {
        const struct step *step = &trail->steps[trail->count - 1 - (i < trail->count ? i : 0)];
        uint64_t distance = (uint64_t)(step->slot - frame);
        if (distance > UINT16_MAX)
            return 0;
        memo_groups(entry)[i / MEMO_GROUP_WORDS].distances[i % MEMO_GROUP_WORDS] =
            (uint16_t)distance;
        memo_groups(entry)[i / MEMO_GROUP_WORDS].values[i % MEMO_GROUP_WORDS] = step->value;
        entry->reach = (uint16_t)max_u64(entry->reach, distance);
        entry->layout = (uint8_t)(entry->layout * 5 + distance);
    }
    uint32_t offset = memo->used_bytes;
    memo->used_bytes += sizeof *entry + entry->groups_bytes;
    return offset;
}

static uint32_t *branch_slot(const struct memo *memo, uint64_t fork, uintptr_t value)
{
    return &memo->slots[hash_word(fork + (value << 7)) >> memo->hash_shift];
}

static struct memo_entry *search_forks(struct memo *memo, struct trail *trail, hook_frame frame,
                                       uint32_t agreed)
{
    uint32_t *family = memo_family_slot(memo, frame), *branch = NULL, nearest = *family;
    uint64_t prefix = (uintptr_t)frame;
    for (uint32_t hashed = 0; agreed;) {
        const struct memo_entry *entry = entry_at(memo, nearest);
        for (; hashed < agreed; hashed++)
            prefix = (prefix << 5 | prefix >> 59) + value_at(entry, hashed);
        branch = branch_slot(memo, prefix, frame[distance_at(entry, agreed)]);
        struct memo_entry *other = entry_at(memo, *branch);
        uint32_t further = other->frame == frame ? memo_agreement(other, frame) : 0;
        if (further == MEMO_AGREES) {
            *family = *branch;
            return other;
        }
        if (further <= agreed)
            break;
        nearest = *branch;
        agreed = further;
    }

    memo->passing.node = walk_stack(trail, frame);
    /* Many stacks occur once, so only one that the tree already has is worth the space. */
    if (trail->made_nodes || !trail->count || trail->count > MOST_WORDS)
        return &memo->passing;
    if (memo->used_bytes + sizeof(struct memo_entry) + groups_bytes(trail->count) >
        memo->capacity_bytes) {
        renew(memo);
        return &memo->passing;
    }
    uint32_t offset = remember(memo, trail, frame, memo->passing.node);
    if (!offset)
        return &memo->passing;
    if (branch) {
        *branch_slot(memo, prefix, value_at(entry_at(memo, nearest), agreed)) = nearest;
        *branch = offset;
    }
    *family = offset;
    return entry_at(memo, offset);
}

/* Callers with frames of one size keep their words in the same places, so what now lies in the last
 * member's places leads straight to such a sibling, however many forks away it is. Null unless all
 * those places can be read. */
static uint32_t *sibling_slot(const struct memo *memo, const struct trail *trail,
                              const struct memo_entry *last, hook_frame frame)
{
    if (!bounds_are_own(&trail->bounds, frame) ||
        !bounds_are_own(&trail->bounds, frame + last->reach))
        return NULL;
    uint64_t hash = (uintptr_t)frame;
    const struct memo_group *group = memo_groups(last);
    for (size_t bytes = 0; bytes < last->groups_bytes; bytes += sizeof *group, group++)
        hash = hash_word(hash) + frame[group->distances[0]] + frame[group->distances[1]] * 0x105 +
               frame[group->distances[2]] * 0x20409 + frame[group->distances[3]] * 0x4080111;
    return &memo->slots[hash_word(hash) >> memo->hash_shift];
}

struct memo_entry *memo_search(struct memo *memo, struct trail *trail, hook_frame frame,
                               uint32_t agreed)
{
    uint32_t *family = memo_family_slot(memo, frame);
    const struct memo_entry *last = entry_at(memo, *family);
    uint32_t *sibling =
        agreed && last->has_siblings ? sibling_slot(memo, trail, last, frame) : NULL;
    if (sibling) {
        struct memo_entry *entry = entry_at(memo, *sibling);
        if (entry->frame == frame && memo_agreement(entry, frame) == MEMO_AGREES) {
            *family = *sibling;
            return entry;
        }
    }
    struct memo_entry *found = search_forks(memo, trail, frame, agreed);
    if (agreed && found != &memo->passing) {
        found->has_siblings = found->reach == last->reach && found->layout == last->layout;
        if (sibling && found->has_siblings)
            *sibling = *family;
    }
    return found;
}
