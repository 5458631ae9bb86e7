/* Sealing moves what an ended image left in its live file into its trace. An image reads the same
 * before, during and after, also if sealing fails or is killed. */
#ifndef TRACE_SEAL_H
#define TRACE_SEAL_H

#include "base/error.h"

#include <stdint.h>

struct sealer;

/* Null on failure. Keep it for the whole run: it holds the compressor. */
struct sealer *sealer_open(const char *capture_path, struct error *error);
/* Does nothing, and succeeds, if the image is starting, alive or already sealed. */
bool seal_image(struct sealer *sealer, uint32_t pid, uint32_t serial, struct error *error);
/* Seals every ended image. Goes on after a failure, and reports the last. */
bool seal_ended_images(struct sealer *sealer, struct error *error);
void sealer_close(struct sealer *sealer);

#endif
