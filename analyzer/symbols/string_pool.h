/* Interned strings: equal texts are equal pointers. A zeroed pool is empty. */
#ifndef SYMBOLS_STRING_POOL_H
#define SYMBOLS_STRING_POOL_H

#include "base/text_index.h"
#include "trace/bytes.h"

struct string_pool {
    struct text_index index;
};

/* Cuts the text at a NUL or at HL_MAX_TEXT_BYTES, so that it is the same once stored. */
const char *pool_intern(struct string_pool *pool, struct text text);
/* The same for an allocated string, which it frees. */
const char *pool_take(struct string_pool *pool, char *string);
/* A pooled string's place in its pool, below the count of its texts. */
uint32_t pool_index(const char *string);
void pool_free(struct string_pool *pool);

#endif
