/* A small document printer, and the commits that a gate has to judge. It keeps a 20 MB cache, loads
 * 50,000 rows, quotes 20,000 of them, and fails to parse 300.
 *   -DRENAMED      quote_row is called escape_row
 *   -DNO_DOUBLING  grow_buffer adds 64 bytes at a time: 1,024 reallocations in place of 11
 *   -DLEAKS        parse_number forgets 64 bytes on each error: 19,200 in all
 *   -DCACHED=N     the cache has N MB
 *   -DHOLD_MS=N    publish holds output_lock for N ms, 5 times */
#include "../hazards/common.h"

#ifdef RENAMED
#define quote_row escape_row
#endif
#ifndef CACHED
#define CACHED 20
#endif
#ifndef HOLD_MS
#define HOLD_MS 20
#endif

static pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;
void *cache[20];

SITE void fill_cache(void)
{
    for (int i = 0; i < CACHED; i++)
        cache[i] = malloc(1000000);
}

SITE void load_rows(void)
{
    CHURN(50000, 64);
}

SITE void quote_row(void)
{
    CHURN(20000, 64);
}

SITE void parse_number(int is_wrong)
{
    void *digits = keep(malloc(64));
#ifdef LEAKS
    if (is_wrong)
        return;
#endif
    (void)is_wrong;
    free(digits);
    BARRIER();
}

SITE void grow_buffer(void)
{
    void *buffer = NULL;
    for (size_t size = 64; size <= 65536;) {
        buffer = keep(realloc(buffer, size));
#ifdef NO_DOUBLING
        size += 64;
#else
        size *= 2;
#endif
    }
    free(buffer);
    BARRIER();
}

SITE void publish(void)
{
    pthread_mutex_lock(&output_lock);
    usleep(HOLD_MS * 1000);
    pthread_mutex_unlock(&output_lock);
    BARRIER();
}

int main(void)
{
    fill_cache();
    load_rows();
    quote_row();
    REPEAT (3000)
        parse_number(repeat_ % 10 == 0);
    grow_buffer();
    REPEAT (5)
        publish();
}
