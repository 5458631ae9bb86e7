/* Follows the modules that a running image lists, and has their files kept. */
#ifndef RUN_INSPECT_MODULE_LIST_H
#define RUN_INSPECT_MODULE_LIST_H

#include "run/inspect/subject.h"
#include "symbols/kept_files.h"

/* A zeroed one is for an image not yet looked at. Addresses are of an hl_listed_module. */
struct module_list {
    uint64_t last_seen, perf_map;
};

static inline bool module_list_wants_a_look(const struct module_list *list,
                                            const struct hl_live_header *header)
{
    return list->perf_map || list->last_seen != header->layout.last_module;
}

/* Takes a subject whose opening failed, too. */
void module_list_follow(struct module_list *list, const struct subject *subject,
                        struct kept_files *kept);

#endif
