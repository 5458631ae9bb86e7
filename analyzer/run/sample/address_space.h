/* Where a sampled process has its code. */
#ifndef RUN_SAMPLE_ADDRESS_SPACE_H
#define RUN_SAMPLE_ADDRESS_SPACE_H

#include "base/proc_maps.h"
#include "run/sample/code_file.h"

struct address_space {
    struct code_files *files;
    bool is_told; /* of every new mapping; otherwise it asks /proc now and then */

    /* Private. */
    VEC(struct code_mapping) mappings; /* by rising address */
    uint64_t read_ns;
};

enum code_home { CODE_NONE, CODE_IN_FILE, CODE_GENERATED, CODE_UNREADABLE };

struct code_spot {
    enum code_home kind;
    const struct code_file *file; /* lasts until the space changes */
    uint64_t address;             /* the file's own, if there is one */
};

/* Replaces whatever it overlaps. */
void address_space_add(struct address_space *space, const struct proc_mapping *mapping);
/* Into an empty one. */
void address_space_copy(struct address_space *space, const struct address_space *parent);
void address_space_clear(struct address_space *space);
/* Before a stack is unwound. `has_missed`: the last try met an address that was in no mapping.
 * True if it has asked /proc. */
bool address_space_refresh(struct address_space *space, const struct live_memory *process,
                           uint64_t now_ns, bool has_missed);
struct code_spot address_space_find(struct address_space *space, struct live_memory *process,
                                    uint64_t address);

#endif
