/* A thread of `record --cpu` that samples the program's threads, and writes to the events file. */
#ifndef RUN_SAMPLE_SAMPLER_H
#define RUN_SAMPLE_SAMPLER_H

#include "run/control.h"
#include "run/recording.h"
#include "symbols/kept_files.h"

#include <sys/types.h>

/* For a child that has yet to exec, or a process that `is_running` the recorder already. The caller
 * must have blocked its signals. Warns if the method is refused. Null if the settings do not ask
 * for samples, or none can be taken. */
struct sampler *sampler_start(pid_t process, bool is_running, const struct control *control,
                              struct kept_files *kept, const struct recording_options *options);
/* Takes null. */
void sampler_stop(struct sampler *sampler);

bool sampler_is_wanted(const struct hl_setting_value *settings);

#endif
