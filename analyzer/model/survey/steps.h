/* The steps of a survey, private to this folder. */
#ifndef MODEL_SURVEY_STEPS_H
#define MODEL_SURVEY_STEPS_H

#include "model/image_stacks.h"
#include "model/survey/survey.h"

static inline void raise_to(uint64_t *value, uint64_t other)
{
    if (other > *value)
        *value = other;
}

/* phases.c. A mark or a switch, whether the process wrote it or `ctl` asked for it. */
struct turn {
    uint64_t time_ns;
    enum { TURN_MARK, TURN_START, TURN_STOP, TURN_FAIL } kind;
    uint32_t phase;
    uint32_t order; /* among those of one instant */
};

typedef VEC(struct turn) turn_list;

/* The index in `phases`, or 0 for an empty name. The name is one of the survey's strings. */
uint32_t phases_intern(struct survey *survey, const char *name);
/* Sets the image's stretches from its own turns and the commands. It frees the turns. */
void phases_lay_out(struct survey *survey, struct surveyed_image *image, turn_list *turns);

/* tick_runs.c. A zeroed one is ready for an image. */
struct tick_reader {
    bool each_tick;
    struct tick_mark {
        uint32_t number, phase;
    } of_next_tick, of_open_tick, of_last_run;
    uint32_t threads; /* as the open tick began, or if that is merged, at its peak */
    bool is_merged;
};

void tick_runs_take_mark(struct tick_reader *reader, const struct surveyed_image *image,
                         uint64_t time_ns, uint32_t phase);
/* Takes a TICK or the SUMMARY, before the image counts it. */
void tick_runs_take(struct tick_reader *reader, struct surveyed_image *image,
                    const struct record *record);

/* lock_names.c */
typedef VEC(struct lock_origin) lock_origins;

struct lock_origin {
    enum hl_lock_origin origin;
    enum hl_lock_kind kind;
    const char *base;
    const char *module;        /* with `position`, tells apart origins that share a base */
    uint64_t position, offset; /* UINT64_MAX for any offset in an array */
    uint32_t group;
};

struct lock_origin lock_origin_of(const struct image_stacks *stacks,
                                  const struct lock_record *record);
/* Fills the survey's `locks`. The images' `locks` index `origins` before, and that after. */
void lock_names_assign(struct survey *survey, const lock_origins *origins);

/* image.c. Appends to the survey's images, unless the file gives no record. */
bool survey_read_image(struct survey *survey, struct capture_image *file,
                       struct survey_options options, turn_list *turns, lock_origins *origins,
                       struct error *error);

/* identities.c */
static inline bool pid_namespaces_match(uint64_t a, uint64_t b)
{
    return !a || !b || a == b;
}
/* Sets each process's distinct_pid. */
void identities_assign(struct survey *survey);
/* Sets each launch's `recorded`. */
void identities_match_launches(struct survey *survey);

/* endings.c */
void endings_take_exit(struct survey *survey, const struct exit_record *exit);
/* Sets how and when each process and thread ended, and so the survey's end. */
void endings_settle(struct survey *survey);

/* memory.c. The profiler's part of a peak was either measured or estimated. */
void memory_take_peak(struct surveyed_image *image, struct peak_rss_record peak, bool is_measured);
/* Takes any record. */
void memory_take_event(struct survey *survey, const struct record *record);
void memory_settle(struct survey *survey);

/* samples.c. A zeroed one is ready. */
typedef VEC(struct thread_samples) thread_samples_list;
/* Takes any record. */
void samples_take_event(struct survey *survey, thread_samples_list *threads,
                        const struct record *record);
/* Last of all, since it adds the processes that have no image. It frees the list. */
void samples_settle(struct survey *survey, thread_samples_list *threads);

/* stalls.c */
typedef VEC(struct stall_record) stall_records;
/* `opened_ns` is from just before the capture was opened. */
void stalls_assign(struct survey *survey, const stall_records *records, uint64_t opened_ns);

#endif
