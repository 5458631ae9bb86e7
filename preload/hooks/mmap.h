/* For mappings that are made through syscall(). */
#ifndef HOOKS_MMAP_H
#define HOOKS_MMAP_H

/* `number` is that of mmap, mremap or munmap. Reach it by a jump, since its frame is the hook's. */
long mmap_by_number(long number, long a, long b, long c, long d, long e, long f);

#endif
