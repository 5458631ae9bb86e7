/* What `record` does while its program runs: passes signals on, keeps time for every process,
 * samples them, and seals the images that end. */
#ifndef RUN_SUPERVISOR_H
#define RUN_SUPERVISOR_H

#include "run/control.h"
#include "run/recording.h"
#include "symbols/kept_files.h"

#include <signal.h>

/* Before the fork. The child must put back what this gives. */
void supervisor_block_signals(sigset_t *old_mask, struct sigaction *old_child_action);
void supervisor_restore_signals(const sigset_t *mask, const struct sigaction *child_action);
/* Before the program starts, on the thread that will finish. Finishing frees it. */
void supervisor_take_ticker(struct control *control);
void supervisor_free_ticker(struct control *control);

struct supervisor *supervisor_start(struct control *control, struct kept_files *kept,
                                    const struct recording_options *options);
/* Returns when it is next needed. */
uint64_t supervisor_attend(struct supervisor *supervisor);
/* `exit` is null unless a child has ended. */
void supervisor_finish(struct supervisor *supervisor, const struct exit_record *exit);

/* Those three for a child, to which it passes signals on. Returns the child's wait status.
 * `control` and `kept` are null if there is no capture. */
int supervise(pid_t child, struct control *control, struct kept_files *kept,
              const struct recording_options *options);

#endif
