/* The signs by which others tell that this image runs; see heaplock/format/presence.h. */
#ifndef STREAM_PRESENCE_H
#define STREAM_PRESENCE_H

#include "sys/base.h"

#include "heaplock/format/presence.h"

/* As the image starts, before anything else here. */
void presence_look_around(void);
/* In place of that, for an attached image. */
void presence_assume(struct hl_vantage vantage);
uint64_t presence_pid_namespace(void);

/* Fills in a new live file's signs, with the calling thread as their keeper. An attached image
 * has neither a path nor a keeper. */
void presence_start(struct hl_presence *presence, const char *path);
/* Makes the calling thread the keeper if there is none. It must resign before it ends. */
void presence_keep(void);
/* True if the calling thread was the keeper. */
bool presence_resign(void);

/* Whether the image of this live file, or anyone else's, may be running. */
bool presence_may_be_alive(long folder, const char *name);

#endif
