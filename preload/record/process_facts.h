/* The PROCESS record. */
#ifndef RECORD_PROCESS_FACTS_H
#define RECORD_PROCESS_FACTS_H

#include "sys/base.h"

bool process_has_sanitizer(void);
/* ThreadSanitizer or MemorySanitizer. */
bool process_checks_every_access(void);

/* As the program starts, before it can overwrite its arguments. */
void process_facts_gather(bool times_libc_locks);
/* Needs the recorder lock. */
void process_facts_write(long pid, long parent_pid, uint64_t now_ns, bool forked);
/* Once gathered: whether another malloc comes before the hook. */
bool process_heap_is_unseen(void);

#endif
