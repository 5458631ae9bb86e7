#include "run/inspect/module_list.h"

enum { MOST_MODULES = 1 << 16 }; /* the program may have overwritten the list */

/* Returns the address of the one before. */
static uint64_t keep_module(struct module_list *list, const struct subject *subject,
                            uint64_t address, struct kept_files *kept)
{
    struct hl_listed_module listed;
    char path[HL_MAX_TEXT_BYTES + 1] = "", build_id[HL_MAX_TEXT_BYTES];
    uint64_t texts = address + offsetof(struct hl_listed_module, texts);
    if (!subject_read(subject, address, &listed, sizeof listed) ||
        listed.path_bytes > HL_MAX_TEXT_BYTES || listed.build_id_bytes > HL_MAX_TEXT_BYTES ||
        !subject_read(subject, texts, path, listed.path_bytes) ||
        !subject_read(subject, texts + listed.path_bytes, build_id, listed.build_id_bytes))
        return 0;
    struct module_record module = {{path, listed.path_bytes},
                                   {build_id, listed.build_id_bytes},
                                   listed.file_bytes,
                                   listed.mtime_ns};
    kept_files_add(kept, subject->place.folder, &module);
    if (module_is_perf_map(&module))
        list->perf_map = address;
    return listed.previous;
}

void module_list_follow(struct module_list *list, const struct subject *subject,
                        struct kept_files *kept)
{
    if (!subject->header)
        return;
    uint64_t last = __atomic_load_n(&subject->header->layout.last_module, __ATOMIC_ACQUIRE);
    if (list->perf_map)
        keep_module(list, subject, list->perf_map, kept);
    uint64_t address = last;
    for (int left = MOST_MODULES; left && address && address != list->last_seen; left--)
        address = keep_module(list, subject, address, kept);
    list->last_seen = last;
}
