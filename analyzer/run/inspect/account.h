/* Splits a running image's RSS into its parts. */
#ifndef RUN_INSPECT_ACCOUNT_H
#define RUN_INSPECT_ACCOUNT_H

#include "run/inspect/page_set.h"
#include "run/inspect/subject.h"
#include "trace/record.h"

struct owned {
    uint64_t owner, written_bytes;
    double bytes;
};

/* What has been written of one image, so that only changes need be. Zeroed at first. */
struct account_history {
    bool has_begun;
    struct id_map owner_ids;
    VEC(struct owned) owners;
};

/* Sums several images. Zeroed at first; free its `pages`. */
struct combined_account {
    struct page_set pages;
    uint64_t bytes;
};

/* Appends a MEMORY record and its RESIDENT records. False, with none, if it could not be measured.
 * `combined` may be null. */
bool account_take(record_list *records, struct subject *subject, struct account_history *history,
                  struct combined_account *combined);
void account_history_free(struct account_history *history);

#endif
