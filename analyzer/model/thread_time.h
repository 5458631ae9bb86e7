/* The account of a process's thread time. */
#ifndef MODEL_THREAD_TIME_H
#define MODEL_THREAD_TIME_H

#include "model/survey/survey.h"

/* For a counter that has been judged. Until it is settled, `cpu_ns` has what waits spent spinning.
 */
void thread_time_add(struct thread_time *time, const struct hl_counter *counter);
void thread_time_settle(struct thread_time *time, const struct surveyed_image *image);

#endif
