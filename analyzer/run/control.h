/* Commands to the running processes of a capture, through its control page. */
#ifndef RUN_CONTROL_H
#define RUN_CONTROL_H

#include "base/error.h"
#include "base/vec.h"
#include "trace/record.h"

#include <heaplock/format/control.h>
#include <heaplock/format/trace.h>

struct control {
    char *folder;
    int folder_fd, fd;
    uint32_t given_generation; /* a process that has seen this has seen our last command */
    struct hl_control *page;   /* shared with running processes: use atomic operations */
};

enum control_outcome {
    OUTCOME_RUNNING, /* status only */
    OUTCOME_DONE,    /* the process has acted on the command */
    OUTCOME_IDLE,    /* it made no call in time; the command holds from when it was given */
    OUTCOME_PENDING, /* a trim, which will happen at its next allocation or lock call */
    OUTCOME_FAILED,  /* it runs, but its recording has stopped for good */
    OUTCOME_ENDED,
    OUTCOME_REFUSED, /* a leak check, whose result says why */
};

struct leak_result {
    enum hl_check_outcome outcome;
    uint64_t blocks, lost_allocs, lost_bytes, held_ns;
};

struct control_process {
    uint32_t pid, serial;
    char *command;
    enum control_outcome outcome;
    bool recording;
    char *phase;       /* or null */
    bool was_searched; /* for lost blocks, with this result */
    struct leak_result leaks;
};

struct control_report {
    VEC(struct control_process) processes; /* in order of starting */
    size_t running;
    bool given;          /* false if nothing was running to take the command */
    uint64_t size_bytes; /* of the capture on disk */
};

/* Maps the page of an existing capture folder. On success, call control_close. */
bool control_open(struct control *control, const char *folder, struct error *error);
void control_close(struct control *control);

/* Whether a `record` is there to split the processes' RSS. */
bool control_is_watched(const struct control *control);
bool control_append_events(const struct control *control, const struct record *records,
                           size_t count, struct error *error);

/* Gives a command and returns at once. `name`, for a mark or snapshot, may be null.
 * Concurrent callers, in any process, take turns. */
bool control_give(struct control *control, enum hl_command command, const char *name,
                  struct error *error);

/* Samples the live processes, gives the command, and waits briefly for each to act on it.
 * With none running it changes nothing. Free the report afterwards, also on failure. */
bool control_command(struct control *control, enum hl_command command, const char *name,
                     struct control_report *report, struct error *error);
bool control_status(struct control *control, struct control_report *report, struct error *error);
/* Searches each live process for lost blocks. `given` is whether that worked for any. */
bool control_leak_check(struct control *control, struct control_report *report,
                        struct error *error);
void control_report_free(struct control_report *report);

/* "start", "stop", "mark", "snapshot" or "trim". False for any other word. */
bool control_parse_command(const char *word, enum hl_command *command);
/* One word, for JSON. */
const char *control_outcome_name(enum control_outcome outcome);

#endif
