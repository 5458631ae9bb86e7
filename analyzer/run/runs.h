/* A folder of captures: its history, notes, pins and pruning. */
#ifndef RUN_RUNS_H
#define RUN_RUNS_H

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

enum { RUN_MAX_NOTE_BYTES = 4096 };

struct run {
    char *name; /* within the folder */
    char *path;
    char *command;           /* null if it cannot be read */
    char *note;              /* or null */
    int64_t written_unix_ns; /* when its traces last changed */
    uint64_t size_bytes;
    bool packed, live, pinned;
};

struct runs {
    VEC(struct run) list; /* newest first */
};

/* Lists the captures directly in `folder`. Symbolic links and other entries are left out.
 * Call runs_free afterwards, also on failure. */
bool runs_list(struct runs *runs, const char *folder, struct error *error);
void runs_free(struct runs *runs);

/* Null if no listed capture has this name, so an untrusted name cannot leave the folder. */
struct run *runs_find(const struct runs *runs, const char *name);

/* An empty note removes it. */
bool run_set_note(struct run *run, const char *note, struct error *error);
bool run_set_pinned(struct run *run, bool pinned, struct error *error);

struct prune_policy {
    size_t keep; /* this many of the newest unpinned captures */
    uint64_t max_age_ns;
};

/* Whether the policy gives up this run. Never a live or pinned one. */
bool runs_is_prunable(const struct runs *runs, const struct run *run, struct prune_policy policy,
                      int64_t now_unix_ns);

/* Refuses a capture that has come alive, or that holds files heaplock did not write. */
bool run_delete(const struct run *run, struct error *error);

#endif
