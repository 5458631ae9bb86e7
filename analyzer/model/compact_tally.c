#include "model/compact_tally.h"

struct tally *compact_tally_widen(struct compact_tally *tally)
{
    if (!tally->wide) {
        struct tally *wide = xcalloc(1, sizeof *wide);
        tally_add_compact_sums(wide, tally->sums);
        *tally = (struct compact_tally){.wide = wide};
    }
    return tally->wide;
}

void compact_tally_clear(struct compact_tally *tally)
{
    if (tally->wide)
        tally_clear(tally->wide);
    free(tally->wide);
    *tally = (struct compact_tally){0};
}
