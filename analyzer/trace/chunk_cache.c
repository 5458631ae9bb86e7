#include "trace/chunk_cache.h"

#include <pthread.h>
#include <sys/stat.h>

/* A small chunk is inflated sooner than it is found. */
enum { MOST_BYTES = 4 << 20, LEAST_CHUNK_BYTES = 16 << 10 };

/* The header has the payload's checksum, so a chunk that is written over gets another key. */
struct chunk_key {
    uint64_t device, inode, offset;
    struct hl_chunk_header header;
};

struct cached_chunk {
    struct chunk_key key;
    struct cached_chunk *newer;
    uint8_t raw[];
};

static struct {
    pthread_mutex_t lock;
    struct cached_chunk *oldest, *newest;
    size_t bytes;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* False for a chunk that is not to be cached. */
static bool make_key(const struct chunk_cursor *chunk, struct chunk_key *key)
{
    struct stat status;
    if (chunk->header.raw_bytes < LEAST_CHUNK_BYTES || fstat(chunk->descriptor, &status) != 0)
        return false;
    *key = (struct chunk_key){status.st_dev, status.st_ino, chunk->offset, chunk->header};
    return true;
}

bool chunk_cache_get(const struct chunk_cursor *chunk, uint8_t *raw)
{
    struct chunk_key key;
    if (!make_key(chunk, &key))
        return false;
    pthread_mutex_lock(&cache.lock);
    const struct cached_chunk *found = cache.oldest;
    while (found && memcmp(&found->key, &key, sizeof key) != 0)
        found = found->newer;
    if (found)
        memcpy(raw, found->raw, key.header.raw_bytes);
    pthread_mutex_unlock(&cache.lock);
    return found;
}

void chunk_cache_put(const struct chunk_cursor *chunk, const uint8_t *raw)
{
    struct chunk_key key;
    if (!make_key(chunk, &key))
        return;
    struct cached_chunk *added = xreallocarray(NULL, 1, sizeof *added + key.header.raw_bytes);
    *added = (struct cached_chunk){.key = key};
    memcpy(added->raw, raw, key.header.raw_bytes);
    pthread_mutex_lock(&cache.lock);
    *(cache.newest ? &cache.newest->newer : &cache.oldest) = added;
    cache.newest = added;
    cache.bytes += key.header.raw_bytes;
    while (cache.bytes > MOST_BYTES && cache.oldest != added) {
        struct cached_chunk *dropped = cache.oldest;
        cache.oldest = dropped->newer;
        cache.bytes -= dropped->key.header.raw_bytes;
        free(dropped);
    }
    pthread_mutex_unlock(&cache.lock);
}
