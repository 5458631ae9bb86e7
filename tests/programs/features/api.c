/* Uses the C API; the first argument names the part to run. */
#include <heaplock/heaplock.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) static void site_allocate(void *bytes)
{
    void *block = malloc((size_t)bytes);
    __asm__ volatile("" : : "r"(block) : "memory");
    free(block);
}

/* Each of 10 requests allocates once itself and twice in its parse. */
static void segments(void)
{
    for (int i = 0; i < 10; i++) {
        heaplock_segment_begin("request");
        site_allocate((void *)100);
        heaplock_segment_begin("parse");
        site_allocate((void *)10);
        site_allocate((void *)10);
        heaplock_segment_end();
        heaplock_segment_end();
        heaplock_metric("queue", i);
    }
    heaplock_segment_end();
    heaplock_mark("<b>\"odd\"\x1b[31m|`\xff");
    site_allocate((void *)1);
}

/* Of three blocks, the recorder sees the first two allocated, and the first freed while paused. */
static void pause_and_resume(void)
{
    static void *volatile blocks[3];
    blocks[0] = malloc(1000);
    blocks[1] = malloc(200);
    heaplock_stop();
    free(blocks[0]);
    blocks[2] = malloc(30);
    heaplock_start();
    free(blocks[2]);
}

static void many_metrics(void)
{
    for (int i = 0; i < 100; i++) {
        char name[16];
        snprintf(name, sizeof name, "metric%d", i);
        heaplock_metric(name, i);
    }
}

int main(int argc, char **argv)
{
    const char *part = argc > 1 ? argv[1] : "";
    if (strcmp(part, "segments") == 0)
        segments();
    if (strcmp(part, "pause") == 0)
        pause_and_resume();
    if (strcmp(part, "metrics") == 0)
        many_metrics();
    if (strcmp(part, "helper") == 0)
        printf("%d %d\n", heaplock_allocates_at_most(64, site_allocate, (void *)64, 2, 5, NULL),
               heaplock_allocates_at_most(63, site_allocate, (void *)64, 2, 5, NULL));
    if (strcmp(part, "tripwire") == 0 && argc > 2) {
        site_allocate((void *)1);
        heaplock_tripwire_arm((enum heaplock_tripwire)strtol(argv[2], NULL, 10));
        site_allocate((void *)55);
        heaplock_tripwire_disarm();
        site_allocate((void *)1);
    }
    return 0;
}
