/* Writes modules' records, and shows the modules to `record`, which gets hold of their files while
 * the process can still lead it to them. Functions need the recorder lock, unless noted. */
#ifndef UNWIND_MODULE_LIST_H
#define UNWIND_MODULE_LIST_H

#include "sys/base.h"

/* As in HL_RECORD_MODULE. */
struct module_identity {
    const char *path;
    const uint8_t *build_id;
    size_t build_id_bytes;
    uint64_t file_bytes, mtime_ns;
};

/* For each image, before its first module. */
void module_list_start(void);
/* Before paths may come to mean other files. */
void module_list_leave_view(void);

uint64_t module_identity_hash(const struct module_identity *identity);
/* Returns the new module's id, or 0. */
uint32_t module_list_add(const struct module_identity *identity);
/* Whether the file may be gone, or out of reach, by the time that its names are looked up. */
bool module_may_go_missing(const char *path);
/* Whether it has listed such a module that no other process has. Needs no lock. */
bool module_list_has_news(void);

#endif
