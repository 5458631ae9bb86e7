#include "run/arrivals.h"

void arrivals_take(struct arrivals *arrivals, const struct control *control,
                   void (*take)(void *context, struct image_name name), void *context)
{
    bool missed = false;
    for (uint32_t slot = 0; slot < HL_ARRIVAL_SLOTS; slot++) {
        uint64_t arrival = __atomic_load_n(&control->page->arrivals[slot], __ATOMIC_ACQUIRE);
        uint64_t last = arrivals->seen[slot];
        if (arrival == last)
            continue;
        arrivals->seen[slot] = arrival;
        missed |= (uint32_t)arrival != (last ? (uint32_t)last + HL_ARRIVAL_SLOTS : slot);
        take(context,
             (struct image_name){.pid = (uint32_t)(arrival >> 32), .serial = (uint32_t)arrival});
    }
    image_names names = {0};
    if (missed)
        folder_list_images(control->folder_fd, &names);
    vec_each (name, &names)
        if (name->has_live)
            take(context, *name);
    vec_free(&names);
}

size_t arrivals_place(const void *items, size_t count, size_t item_bytes, uint32_t serial)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct image_name *name = (const void *)((const char *)items + middle * item_bytes);
        if (name->serial < serial)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
