/* A treap, ordered by address. Cell 0 stands for none. */
#include "record/ranges.h"

#include "sys/memory.h"
#include "sys/own_mappings.h"

enum { LOWER, HIGHER };

struct hl_range_table range_table = {.cells = 1};

static struct {
    uint32_t root, first_empty;
    uint64_t next_serial;
    bool is_changing; /* so a child that is forked now cannot trust the links */
} tree;

static unsigned chunk_of(uint64_t index)
{
    return 63 - (unsigned)__builtin_clzll(index / HL_RANGE_FIRST_CELLS + 1);
}

static size_t chunk_bytes(unsigned chunk)
{
    return sizeof(struct hl_range) * HL_RANGE_FIRST_CELLS << chunk;
}

static struct hl_range *cell(uint32_t index)
{
    unsigned chunk = chunk_of(index);
    return (struct hl_range *)range_table.chunks[chunk] + index -
           HL_RANGE_FIRST_CELLS * ((UINT64_C(1) << chunk) - 1);
}

static uint64_t priority(uint32_t index)
{
    uint64_t hash = hash_word(index);
    return hash_word(hash ^ hash >> 32);
}

static uint32_t *link_towards(uint32_t index, uint64_t address)
{
    return &cell(index)->children[address > cell(index)->start];
}

static void link_in(uint32_t index)
{
    struct hl_range *range = cell(index);
    uint32_t *link = &tree.root;
    while (*link && priority(*link) > priority(index))
        link = link_towards(*link, range->start);
    uint32_t *ends[2] = {&range->children[LOWER], &range->children[HIGHER]};
    for (uint32_t rest = *link; rest;) {
        bool side = cell(rest)->start >= range->start;
        *ends[side] = rest;
        ends[side] = &cell(rest)->children[!side];
        rest = *ends[side];
    }
    *ends[LOWER] = *ends[HIGHER] = 0;
    *link = index;
}

static void give_cell(uint32_t index)
{
    *cell(index) = (struct hl_range){.children = {tree.first_empty}};
    tree.first_empty = index;
}

static void erase(uint32_t index)
{
    uint32_t *link = &tree.root;
    while (*link != index)
        link = link_towards(*link, cell(index)->start);
    uint32_t rest[2] = {cell(index)->children[LOWER], cell(index)->children[HIGHER]};
    while (rest[LOWER] && rest[HIGHER]) {
        bool side = priority(rest[HIGHER]) > priority(rest[LOWER]);
        *link = rest[side];
        link = &cell(*link)->children[!side];
        rest[side] = *link;
    }
    *link = rest[LOWER] ?: rest[HIGHER];
    give_cell(index);
}

static uint32_t take_cell(void)
{
    uint32_t index = tree.first_empty;
    if (index) {
        tree.first_empty = cell(index)->children[0];
        return index;
    }
    unsigned chunk = chunk_of(range_table.cells);
    if (chunk == HL_RANGE_CHUNKS)
        return 0;
    if (!range_table.chunks[chunk]) {
        range_table.chunks[chunk] = (uintptr_t)memory_map_plain(chunk_bytes(chunk));
        if (!range_table.chunks[chunk])
            return 0;
        own_mappings_add(range_table.chunks[chunk], chunk_bytes(chunk));
    }
    STORE(range_table.cells, range_table.cells + 1);
    return (uint32_t)range_table.cells - 1;
}

static bool insert(struct hl_range range)
{
    uint32_t index = take_cell();
    if (!index)
        return false;
    uint64_t end = range.end;
    range.end = 0;
    *cell(index) = range;
    STORE(cell(index)->end, end);
    link_in(index);
    return true;
}

static uint32_t first_ending_after(uint64_t address)
{
    uint32_t found = 0;
    for (uint32_t index = tree.root; index;) {
        bool ends_after = cell(index)->end > address;
        found = ends_after ? index : found;
        index = cell(index)->children[!ends_after];
    }
    return found;
}

static void set_changing(bool is_changing)
{
    (void)EXCHANGE(tree.is_changing, is_changing);
}

static void relink(void)
{
    tree.root = tree.first_empty = 0;
    for (uint32_t index = 1; index < range_table.cells; index++) {
        if (cell(index)->start && cell(index)->start < cell(index)->end)
            link_in(index);
        else
            give_cell(index);
    }
    set_changing(false);
}

void ranges_start_image(void)
{
    range_table.first_serial = tree.next_serial;
    for (unsigned chunk = 0; chunk < HL_RANGE_CHUNKS && range_table.chunks[chunk]; chunk++)
        own_mappings_add(range_table.chunks[chunk], chunk_bytes(chunk));
    if (tree.is_changing)
        relink();
}

void ranges_forget(void)
{
    range_table = (struct hl_range_table){.cells = 1};
    tree.root = tree.first_empty = 0;
    tree.is_changing = false;
}

uint64_t ranges_next_serial(void)
{
    return LOAD(tree.next_serial);
}

bool ranges_add(uint64_t start, uint64_t end, uint64_t owner)
{
    set_changing(true);
    bool added =
        insert((struct hl_range){start, end, owner, .serial = ADD(tree.next_serial, 1) - 1});
    set_changing(false);
    return added;
}

static bool cut(uint32_t index, uint64_t start, uint64_t end)
{
    struct hl_range *range = cell(index), rest = *range;
    rest.start = end;
    if (range->start < start) {
        STORE(range->end, start);
        return rest.end <= end || insert(rest);
    }
    if (range->end > end)
        STORE(range->start, end);
    else
        erase(index);
    return true;
}

bool ranges_remove(uint64_t start, uint64_t end, uint64_t before_serial, range_visitor *visit,
                   void *context)
{
    bool whole = true;
    set_changing(true);
    for (uint32_t index = 0; start < end && (index = first_ending_after(start));) {
        struct hl_range range = *cell(index);
        if (range.start < end && range.serial < before_serial) {
            whole &= cut(index, start, end);
            visit(context, hl_range_owner(&range_table, &range),
                  min_u64(range.end, end) - max_u64(range.start, start));
        }
        start = range.end;
    }
    set_changing(false);
    return whole;
}
