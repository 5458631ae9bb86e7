/* Only code in these sections calls the program's real functions. So a sampler can tell that
 * whatever the rest of the recorder calls is the recorder's own work. */
SECTIONS
{
    .heaplock.heap_hooks : {
        *hooks_malloc.c.o(.text .text.*) *hooks_new.c.o(.text .text.*)
        *hooks_alloc*.o(.text .text.*)
    }
    .heaplock.hooks : { *hooks_*.o(.text .text.*) *record_real.c.o(.text .text.*) }
}
INSERT BEFORE .text;
