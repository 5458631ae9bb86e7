#include "base/text_index.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static uint64_t hash_of(const char *bytes, size_t length)
{
    uint64_t hash = length, word = 0;
    for (; length >= sizeof word; length -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; length; length--)
        word = word << 8 | (unsigned char)*bytes++;
    return mix(hash, word);
}

struct text_search text_index_find(const struct text_index *index, const char *bytes, size_t length)
{
    /* A text whose hash was another's has the next key that was free. */
    for (uint64_t key = hash_of(bytes, length);; key++) {
        uint32_t number = id_map_find(&index->numbers, key);
        const char *text = number ? index->texts.items[number - 1] : NULL;
        if (!text || (strncmp(text, bytes, length) == 0 && !text[length]))
            return (struct text_search){number, key};
    }
}

uint32_t text_index_add(struct text_index *index, struct text_search search, const char *text)
{
    vec_push(&index->texts, text);
    return id_map_intern(&index->numbers, search.key, (uint32_t)index->texts.count);
}

void text_index_free(struct text_index *index)
{
    vec_free(&index->texts);
    id_map_free(&index->numbers);
}
