/* The recorder's private copy of libunwind. */
#ifndef UNWIND_LIBUNWIND_H
#define UNWIND_LIBUNWIND_H

#include "sys/base.h"

/* Not <libunwind.h>, which LLVM's library of that name also has. */
#include ARCH_LIBUNWIND_HEADER

struct libunwind {
    __typeof__(unw_create_addr_space) *create_space;
    __typeof__(unw_set_caching_policy) *set_caching_policy;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_register;
    /* Exported for libunwind's own remote unwinders, but in no public header. */
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
};

/* Call once. False if it cannot be made ready. It blocks no signal itself, so its callers must. */
bool libunwind_load(struct libunwind *functions);

#endif
