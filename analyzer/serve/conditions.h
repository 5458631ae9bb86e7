/* What is wrong with each finished capture, in a word or two. That takes reading it, so it is
 * remembered for as long as the capture stays the same. */
#ifndef SERVE_CONDITIONS_H
#define SERVE_CONDITIONS_H

#include "run/runs.h"

#include <jansson.h>

/* `known` is an object that this function keeps. Null if the capture is being recorded, or was not
 * read yet and the deadline has passed; "" if nothing is wrong. */
const char *condition_of(json_t *known, const struct run *run, uint64_t deadline_ns);

#endif
