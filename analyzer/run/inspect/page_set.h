/* The pages that several processes may share, so that each counts once. A zeroed one is empty. */
#ifndef RUN_INSPECT_PAGE_SET_H
#define RUN_INSPECT_PAGE_SET_H

#include "base/id_map.h"
#include "base/vec.h"

#include <stdbool.h>

enum { PAGE_SET_GROUP_PAGES = 512 };

struct page_set {
    struct id_map group_ids;
    VEC(struct page_group { uint64_t bits[PAGE_SET_GROUP_PAGES / 64]; }) groups;
    uint64_t last_key;
    uint32_t last_id;
};

/* A page is known by what it is part of, and its number there. True if it is new. */
bool page_set_add(struct page_set *set, uint64_t whole, uint64_t page);
void page_set_free(struct page_set *set);

#endif
