/* A thread of `record --cpu` that samples the program's threads, and writes to the events file. */
#ifndef RUN_SAMPLE_SAMPLER_H
#define RUN_SAMPLE_SAMPLER_H

#include "run/control.h"
#include "symbols/kept_files.h"

#include <heaplock/settings.h>
#include <sys/types.h>

/* Before the child execs. The caller must have blocked its signals. Null if the settings do not ask
 * for samples, or none can be taken. */
struct sampler *sampler_start(pid_t child, const struct control *control, struct kept_files *kept,
                              const struct hl_setting_value *settings);
/* Why CPU time is not being sampled, and the cure. Allocated, or null. Takes null. */
char *sampler_refusal(const struct sampler *sampler);
/* Takes null. */
void sampler_stop(struct sampler *sampler);

#endif
