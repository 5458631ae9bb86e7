/* What a fold does on disk, by the protocol in heaplock/format/digest.h. A capture reads right
 * after every step, so a fold may be killed at any moment. */
#ifndef RUN_FOLD_SWAP_H
#define RUN_FOLD_SWAP_H

#include "trace/source.h"

/* Waits until no other fold is at work in the folder, and keeps them out until the descriptor that
 * it returns is closed. -1 if the folder cannot be written, or its files can have no holes. */
int swap_lock_folder(int folder, struct error *error);

/* Waits for the capture's readers, and then makes these bytes the file's digest. `warn` is told if
 * that takes long. */
bool swap_digest(const struct source_file *file, const byte_buffer *digest,
                 void (*warn)(const char *format, ...), struct error *error);
/* Frees what the trace still has before an offset that its digest stands for. */
bool swap_free_space(const struct source_file *file, uint64_t folded_end, struct error *error);
/* Removes the digest that a killed fold was writing, unless another is at work. */
void swap_clean_up(int folder);

#endif
