#include "symbols/string_pool.h"

#include "base/hash.h"

struct pooled_string {
    UT_hash_handle hh;
    uint32_t index;
    char text[];
};

const char *pool_intern(struct string_pool *pool, struct text text)
{
    size_t length =
        strnlen(text.bytes, text.length < HL_MAX_TEXT_BYTES ? text.length : HL_MAX_TEXT_BYTES);
    struct pooled_string *entry = NULL;
    unsigned hash = 0;
    HASH_VALUE(text.bytes, length, hash);
    HASH_FIND_BYHASHVALUE(hh, pool->table, text.bytes, length, hash, entry);
    if (!entry) {
        entry = xcalloc(1, sizeof *entry + length + 1);
        entry->index = pool->count++;
        memcpy(entry->text, text.bytes, length);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, pool->table, entry->text, length, hash, entry);
    }
    return entry->text;
}

const char *pool_take(struct string_pool *pool, char *string)
{
    const char *pooled = pool_intern(pool, text_of(string));
    free(string);
    return pooled;
}

uint32_t pool_index(const char *string)
{
    return ((const struct pooled_string *)(string - offsetof(struct pooled_string, text)))->index;
}

void pool_free(struct string_pool *pool)
{
    hash_free_all(pool->table, free);
    pool->count = 0;
}
