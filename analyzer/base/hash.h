/* uthash, for entries whose handle is named `hh`. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/memory.h"

#define uthash_malloc(bytes) xreallocarray(NULL, 1, bytes)
#include <uthash.h>

/* In order of insertion. */
#define hash_each(entry, table) for (__auto_type entry = (table); entry; entry = entry->hh.next)

#define hash_free_all(table, free_entry)                                                           \
    do {                                                                                           \
        __auto_type next_ = (table);                                                               \
        HASH_CLEAR(hh, table);                                                                     \
        while (next_) {                                                                            \
            __auto_type entry_ = next_;                                                            \
            next_ = entry_->hh.next;                                                               \
            free_entry(entry_);                                                                    \
        }                                                                                          \
    } while (0)

#endif
