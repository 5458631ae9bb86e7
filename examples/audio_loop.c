/* An audio loop must not allocate once it is warm, yet one block in 100 clips, and the warning
 * for it does. audio_loop.ini is the budget that catches this. Build with -DFIXED to pass it. */
#include <heaplock/heaplock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 1000, BLOCK_SAMPLES = 256, LOUDEST = 30000 };

static char *last_warning;

static void warn_clipped(int block)
{
    static char text[40];
    snprintf(text, sizeof text, "block %d clipped", block);
#ifdef FIXED
    last_warning = text;
#else
    free(last_warning);
    last_warning = strdup(text);
#endif
}

static void mix_block(int *samples, int block)
{
    int gain = block % 100 == 0 ? 200 : 100;
    for (int i = 0; i < BLOCK_SAMPLES; i++)
        samples[i] = i * gain;
    if (samples[BLOCK_SAMPLES - 1] > LOUDEST)
        warn_clipped(block);
}

int main(void)
{
    heaplock_mark("warmup");
    int *samples = calloc(BLOCK_SAMPLES, sizeof *samples);
    if (!samples)
        return 1;

    heaplock_mark("steady");
    for (int block = 0; block < BLOCKS; block++) {
        heaplock_segment_begin("block");
        mix_block(samples, block);
        heaplock_segment_end();
    }

    heaplock_mark("shutdown");
    puts(last_warning);
    free(samples);
    return 0;
}
