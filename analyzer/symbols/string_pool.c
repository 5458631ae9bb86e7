#include "symbols/string_pool.h"

struct pooled_string {
    uint32_t index;
    char text[];
};

static struct pooled_string *entry_of(const char *string)
{
    return (struct pooled_string *)(string - offsetof(struct pooled_string, text));
}

const char *pool_intern(struct string_pool *pool, struct text text)
{
    size_t length =
        strnlen(text.bytes, text.length < HL_MAX_TEXT_BYTES ? text.length : HL_MAX_TEXT_BYTES);
    struct text_search search = text_index_find(&pool->index, text.bytes, length);
    if (search.number)
        return pool->index.texts.items[search.number - 1];
    struct pooled_string *entry = xreallocarray(NULL, 1, sizeof *entry + length + 1);
    *(char *)mempcpy(entry->text, text.bytes, length) = '\0';
    entry->index = text_index_add(&pool->index, search, entry->text) - 1;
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
    return entry_of(string)->index;
}

void pool_free(struct string_pool *pool)
{
    vec_each (string, &pool->index.texts)
        free(entry_of(*string));
    text_index_free(&pool->index);
}
