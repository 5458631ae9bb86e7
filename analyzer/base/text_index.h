/* Numbers distinct texts from 1, in the order that they are added. A zeroed index is empty. */
#ifndef BASE_TEXT_INDEX_H
#define BASE_TEXT_INDEX_H

#include "base/id_map.h"
#include "base/text.h"

struct text_index {
    text_list texts; /* by number less one */
    struct id_map numbers;
};

/* What a search came to. */
struct text_search {
    uint32_t number; /* 0 if the text is not there */
    uint64_t key;
};

/* None of the `length` bytes may be NUL. */
struct text_search text_index_find(const struct text_index *index, const char *bytes,
                                   size_t length);
/* Right after a search that did not find it. The text is borrowed. Returns its number. */
uint32_t text_index_add(struct text_index *index, struct text_search search, const char *text);
void text_index_free(struct text_index *index);

#endif
