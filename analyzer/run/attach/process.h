/* A running process that is to be attached to. Nothing here stops or changes it. */
#ifndef RUN_ATTACH_PROCESS_H
#define RUN_ATTACH_PROCESS_H

#include "run/attach/modules.h"
#include "run/sample/address_space.h"

struct running_process {
    struct subject subject; /* with no header */
    uint32_t pid, own_pid;  /* the second is as it knows itself */
    char name[64];
    bool ignores_seccomp; /* the caller sets this */
    struct remote_modules modules;
    struct code_files files;
    struct address_space space;

    /* Addresses in it. */
    uint64_t loader_lock; /* the mutex that dlopen holds; that of dl_iterate_phdr comes next */
    uint64_t entry;       /* HL_ATTACH_FUNCTION, or 0 until the recorder is loaded */
};

/* False, with the cause and the cure, if it cannot be attached to. Call process_close either way.
 * One that is only starting is waited for until the deadline. */
bool process_open(struct running_process *process, uint32_t pid, uint64_t deadline_ns,
                  struct error *error);
void process_close(struct running_process *process);

/* False once it has exited or exec'd. */
bool process_lives(const struct running_process *process);
/* A function of its libc, or 0. */
uint64_t process_libc_function(const struct running_process *process, const char *name);
/* Why a thread of it could not be traced. Returns false. */
bool process_explain_refusal(struct running_process *process, struct error *error);

#endif
