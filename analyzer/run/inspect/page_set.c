#include "run/inspect/page_set.h"

bool page_set_add(struct page_set *set, uint64_t whole, uint64_t page)
{
    uint64_t key = whole * UINT64_C(0x9e3779b97f4a7c15) + page / PAGE_SET_GROUP_PAGES;
    if (!set->last_id || key != set->last_key) {
        set->last_key = key;
        set->last_id = id_map_intern(&set->group_ids, key, (uint32_t)set->groups.count + 1);
        vec_extend_to(&set->groups, set->last_id);
    }
    uint64_t *word = &set->groups.items[set->last_id - 1].bits[page % PAGE_SET_GROUP_PAGES / 64];
    uint64_t before = *word;
    *word |= UINT64_C(1) << page % 64;
    return *word != before;
}

void page_set_free(struct page_set *set)
{
    id_map_free(&set->group_ids);
    vec_free(&set->groups);
}
