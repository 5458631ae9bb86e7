/* A profile's own storage, private to the model: its strings, and what each one names. */
#ifndef MODEL_NAMES_H
#define MODEL_NAMES_H

#include "base/suggestions.h"
#include "base/text_index.h"
#include "model/profile.h"
#include "model/wrappers.h"

struct name {
    uint32_t id;             /* from 1 */
    uint32_t function, lock; /* ids, or 0 */
    uint32_t phase, segment; /* indexes plus one, or 0 */
    char text[];
};

/* What a pattern for a function or a file turns out to mean. */
struct code_search {
    const char *pattern;
    bool is_of_file;
    bool is_sought; /* in the binaries, if it is on no stack */
    bool found, incomplete;
    text_list full_names; /* of which it is the short form, unless it matches as it is written */
    struct suggestions suggestions;
};

struct profile_index {
    struct text_index names;       /* each the text of a struct name */
    VEC(enum role) roles;          /* by function */
    VEC(uint32_t) sites;           /* by node; empty until the load ends */
    struct tally *function_totals; /* by function; null until one is asked for */
    VEC(struct code_search) searches;
};

/* The profile's one copy of a text. */
struct name *name_intern(struct profile *profile, const char *text);
/* The same for an allocated text, which it frees. */
const char *name_adopt(struct profile *profile, char *text);

/* These return the index plus one, and add the phase or segment if it is new. */
uint32_t phase_intern(struct profile *profile, const char *text);
uint32_t segment_intern(struct profile *profile, const char *text);

/* Returns its id, and adds it if it is new. */
uint32_t lock_intern(struct profile *profile, const char *text, const char *origin,
                     enum hl_lock_kind kind);

/* Sets the short names of all functions and locks, once there will be no more. */
void names_shorten(struct profile *profile);

/* With only the root and the unknown lock. */
struct profile *profile_create(void);

#endif
