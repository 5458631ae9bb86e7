#include "run/sample/address_space.h"

#include <heaplock/quantity.h>

#define STALE_NS SECOND_NS
/* Reading the list holds up the process's mmap calls. */
#define LEAST_GAP_NS (20 * MILLISECOND_NS)

struct code_mapping {
    struct proc_mapping listed;
    bool was_opened; /* that is put off until a sample falls in it */
    struct code_file *file;
};

static struct code_mapping copy_of(struct code_mapping mapping)
{
    mapping.listed.name = xstrdup(mapping.listed.name);
    code_file_share(mapping.file);
    return mapping;
}

static void release(struct address_space *space, struct code_mapping *mapping)
{
    free(mapping->listed.name);
    code_file_close(space->files, mapping->file);
}

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->mappings.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (space->mappings.items[middle].listed.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void address_space_add(struct address_space *space, const struct proc_mapping *mapping)
{
    struct code_mapping *items = space->mappings.items, parts[3];
    size_t count = space->mappings.count, first = first_ending_after(space, mapping->start),
           end = first, used = 0;
    while (end < count && items[end].listed.start < mapping->end)
        end++;
    if (first < end && items[first].listed.start < mapping->start) {
        parts[used] = copy_of(items[first]);
        parts[used++].listed.end = mapping->start;
    }
    parts[used++] = copy_of((struct code_mapping){.listed = *mapping});
    if (first < end && items[end - 1].listed.end > mapping->end) {
        parts[used] = copy_of(items[end - 1]);
        parts[used].listed.offset += mapping->end - parts[used].listed.start;
        parts[used++].listed.start = mapping->end;
    }
    for (size_t i = first; i < end; i++)
        release(space, &items[i]);
    items = vec_reserve(&space->mappings, count + used);
    memmove(items + first + used, items + end, (count - end) * sizeof *items);
    memcpy(items + first, parts, used * sizeof *items);
    space->mappings.count = count + used - (end - first);
}

void address_space_copy(struct address_space *space, const struct address_space *parent)
{
    space->is_told = parent->is_told;
    vec_each (mapping, &parent->mappings)
        vec_push(&space->mappings, copy_of(*mapping));
}

void address_space_clear(struct address_space *space)
{
    vec_each (mapping, &space->mappings)
        release(space, mapping);
    vec_free(&space->mappings);
    space->read_ns = 0;
}

static const struct proc_mapping *listed_at(const struct address_space *space, uint64_t address)
{
    size_t place = first_ending_after(space, address);
    return place < space->mappings.count && space->mappings.items[place].listed.start <= address
               ? &space->mappings.items[place].listed
               : NULL;
}

bool address_space_refresh(struct address_space *space, const struct live_memory *process,
                           uint64_t now_ns, bool has_missed)
{
    if (space->is_told || now_ns < space->read_ns + (has_missed ? LEAST_GAP_NS : STALE_NS))
        return false;
    space->read_ns = now_ns;
    proc_mappings mappings = proc_maps_read(process->folder);
    vec_each (mapping, &mappings) {
        const struct proc_mapping *known = listed_at(space, mapping->start);
        if (mapping->is_executable &&
            !(known && known->end == mapping->end && known->inode == mapping->inode &&
              known->start - known->offset == mapping->start - mapping->offset))
            address_space_add(space, mapping);
    }
    proc_maps_free(&mappings);
    return true;
}

static bool is_generated(const struct proc_mapping *mapping)
{
    return !mapping->inode || text_starts_with(mapping->name, "/memfd:") ||
           text_starts_with(mapping->name, "/dev/");
}

struct code_spot address_space_find(struct address_space *space, struct live_memory *process,
                                    uint64_t address)
{
    struct code_mapping *mapping = (struct code_mapping *)listed_at(space, address);
    if (!mapping)
        return (struct code_spot){.kind = CODE_NONE};
    const struct proc_mapping *listed = &mapping->listed;
    if (!mapping->was_opened && (listed->inode || strcmp(listed->name, VDSO_MAPPING) == 0))
        mapping->file = code_file_open(space->files, process, listed->name, listed->inode);
    mapping->was_opened = true;
    struct code_spot place = {CODE_IN_FILE, mapping->file, 0};
    if (mapping->file &&
        code_file_address(mapping->file, address - listed->start + listed->offset, &place.address))
        return place;
    return (struct code_spot){is_generated(listed) ? CODE_GENERATED : CODE_UNREADABLE, NULL,
                              address};
}
