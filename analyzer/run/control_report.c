/* What each process of a capture is doing, and how it took a command. */
#include "run/control.h"

#include "base/clock.h"
#include "run/inspect/account.h"
#include "run/inspect/leak_check.h"
#include "run/process_sample.h"
#include "trace/describe.h"
#include "trace/folder.h"
#include "trace/reader.h"
#include "trace/usage.h"

#include <errno.h>
#include <unistd.h>

enum { POLL_US = 2000, PATIENCE_MS = 250, TRIM_PATIENCE_MS = 2000 };

/* What an image's trace says of its present state. */
struct traced_state {
    char *command;
    VEC(char *) names;
    uint32_t phase;
    uint64_t marked_ns, last_tick_ns;
};

static void follow_record(void *context, const struct record *record)
{
    struct traced_state *traced = context;
    if (record->tag == HL_RECORD_PROCESS) {
        traced->command = command_line(record->process.arguments);
    } else if (record->tag == HL_RECORD_NAME) {
        vec_push(&traced->names, xstrndup(record->name.bytes ?: "", record->name.length));
    } else if (record->tag == HL_RECORD_MARK) {
        traced->phase = record->mark.name;
        traced->marked_ns = record->mark.time_ns;
    } else if (record->tag == HL_RECORD_TICK) {
        traced->last_tick_ns = record->tick.time_ns;
    }
}

/* An idle process has not seen the latest commands, but they already hold for it. */
static void describe_state(struct control_process *process, const struct hl_control *page,
                           const struct hl_live_header *header, const struct traced_state *traced)
{
    bool switched = page->switches && page->switched_ns > traced->last_tick_ns;
    process->recording =
        !header->summary.failure && (switched ? page->recording : header->recording);
    if (page->marks && page->marked_ns > traced->marked_ns)
        process->phase = xstrndup(page->phase, sizeof page->phase);
    else if (traced->phase)
        process->phase = xstrdup(traced->names.items[traced->phase - 1]);
}

/* The page's counts just after a command was given. */
struct ticket {
    enum hl_command command; /* 0 for none */
    uint32_t generation, trims;
};

static bool has_acted(const struct hl_live_header *header, struct ticket ticket)
{
    if (ticket.command == HL_COMMAND_TRIM)
        return (int32_t)(header->trims_done - ticket.trims) >= 0;
    return (int32_t)(header->generation_seen - ticket.generation) >= 0;
}

static enum control_outcome outcome_of(const struct control *control, uint32_t pid, uint32_t serial,
                                       struct ticket ticket, struct hl_live_header *header)
{
    if (image_state_of(control->folder_fd, pid, serial, header) == IMAGE_ENDED)
        return OUTCOME_ENDED;
    if (header->summary.failure)
        return OUTCOME_FAILED;
    if (!ticket.command)
        return OUTCOME_RUNNING;
    if (has_acted(header, ticket))
        return OUTCOME_DONE;
    return ticket.command == HL_COMMAND_TRIM ? OUTCOME_PENDING : OUTCOME_IDLE;
}

static bool describe_image(const struct control *control, struct capture *capture,
                           struct capture_image *image, struct ticket ticket,
                           struct control_report *report, struct error *error)
{
    struct hl_live_header header;
    struct control_process process = {.pid = image->pid, .serial = image->serial};
    process.outcome = outcome_of(control, image->pid, image->serial, ticket, &header);
    uint64_t wanted = RECORD_BIT(HL_RECORD_PROCESS);
    if (process.outcome != OUTCOME_ENDED)
        wanted |=
            RECORD_BIT(HL_RECORD_NAME) | RECORD_BIT(HL_RECORD_MARK) | RECORD_BIT(HL_RECORD_TICK);

    struct traced_state traced = {0};
    bool read = image_read(capture, image, wanted, follow_record, &traced, error);
    process.command = traced.command ?: xstrdup("");
    if (process.outcome != OUTCOME_ENDED) {
        describe_state(&process, control->page, &header, &traced);
        report->running++;
    }
    vec_push(&report->processes, process);
    vec_each (name, &traced.names)
        free(*name);
    vec_free(&traced.names);
    return read;
}

/* Processes in different PID namespaces share pids, so one that runs is never replaced. */
static bool is_replaced(const struct capture *capture, const struct capture_image *image)
{
    const struct capture_image *end = capture->images.items + capture->images.count;
    for (const struct capture_image *later = image + 1; later < end; later++)
        if (later->pid == image->pid)
            return image_state_of(capture->descriptor, image->pid, image->serial, NULL) ==
                   IMAGE_ENDED;
    return false;
}

static bool describe(const struct control *control, struct ticket ticket,
                     struct control_report *report, struct error *error)
{
    struct capture *capture = capture_open(control->folder, error);
    if (!capture)
        return false;
    bool read = true;
    vec_each (image, &capture->images)
        if (read && !is_replaced(capture, image))
            read = describe_image(control, capture, image, ticket, report, error);
    capture_close(capture);
    report->size_bytes = capture_usage(control->folder).bytes;
    return read;
}

bool control_status(struct control *control, struct control_report *report, struct error *error)
{
    *report = (struct control_report){0};
    return describe(control, (struct ticket){0}, report, error);
}

static void split_rss(const struct control *control, struct image_name *image, record_list *records)
{
    struct subject subject;
    struct account_history history = {0};
    if (subject_open(&subject, control->folder_fd, image) == HL_CHECK_DONE)
        account_take(records, &subject, &history, NULL);
    account_history_free(&history);
    subject_close(&subject);
}

static bool sample_images(const struct control *control, const image_names *images,
                          struct error *error)
{
    record_list samples = {0};
    vec_each (image, images) {
        struct hl_live_header header;
        struct record record = {.tag = HL_RECORD_SAMPLE};
        if (image->has_live && !control_is_watched(control))
            split_rss(control, image, &samples);
        if (image->has_live &&
            image_state_of(control->folder_fd, image->pid, image->serial, &header) == IMAGE_ALIVE &&
            process_sample(image, &header, &record.sample))
            vec_push(&samples, record);
    }
    bool stored =
        !samples.count || control_append_events(control, samples.items, samples.count, error);
    vec_free(&samples);
    return stored;
}

static void await_images(const struct control *control, const image_names *images,
                         struct ticket ticket)
{
    uint64_t patience_ms = ticket.command == HL_COMMAND_TRIM ? TRIM_PATIENCE_MS : PATIENCE_MS;
    uint64_t deadline_ns = clock_monotonic_ns() + patience_ms * MILLISECOND_NS;
    vec_each (image, images) {
        while (image->has_live && clock_monotonic_ns() < deadline_ns) {
            struct hl_live_header header;
            enum control_outcome outcome =
                outcome_of(control, image->pid, image->serial, ticket, &header);
            if (outcome != OUTCOME_IDLE && outcome != OUTCOME_PENDING)
                break;
            usleep(POLL_US);
        }
    }
}

static bool command_images(struct control *control, const image_names *images, const char *name,
                           struct ticket *ticket, struct error *error)
{
    if (!sample_images(control, images, error) ||
        !control_give(control, ticket->command, name, error))
        return false;
    ticket->generation = control->given_generation;
    ticket->trims = __atomic_load_n(&control->page->trims, __ATOMIC_SEQ_CST);
    await_images(control, images, *ticket);
    return ticket->command != HL_COMMAND_TRIM || sample_images(control, images, error);
}

bool control_command(struct control *control, enum hl_command command, const char *name,
                     struct control_report *report, struct error *error)
{
    *report = (struct control_report){0};
    if (!folder_is_running(control->folder_fd))
        return describe(control, (struct ticket){0}, report, error);

    image_names images = {0};
    struct ticket ticket = {.command = command};
    if (folder_list_images(control->folder_fd, &images))
        report->given = command_images(control, &images, name, &ticket, error);
    else
        error_set(error, "%s: %s", control->folder, strerror(errno));
    vec_free(&images);
    return report->given && describe(control, ticket, report, error);
}

bool control_leak_check(struct control *control, struct control_report *report, struct error *error)
{
    bool done = control_status(control, report, error);
    vec_each (process, &report->processes) {
        struct image_name image = {.pid = process->pid, .serial = process->serial};
        process->was_searched = done && process->outcome != OUTCOME_ENDED;
        if (!process->was_searched)
            continue;
        done = leak_check(control, &image, false, &process->leaks, error);
        process->outcome = process->leaks.outcome == HL_CHECK_DONE ? OUTCOME_DONE : OUTCOME_REFUSED;
        report->given |= process->outcome == OUTCOME_DONE;
    }
    return done;
}

void control_report_free(struct control_report *report)
{
    vec_each (process, &report->processes) {
        free(process->command);
        free(process->phase);
    }
    vec_free(&report->processes);
}

const char *control_outcome_name(enum control_outcome outcome)
{
    static const char *const names[] = {
        [OUTCOME_RUNNING] = "running", [OUTCOME_DONE] = "done",     [OUTCOME_IDLE] = "idle",
        [OUTCOME_PENDING] = "pending", [OUTCOME_FAILED] = "failed", [OUTCOME_ENDED] = "ended",
        [OUTCOME_REFUSED] = "refused",
    };
    return names[outcome];
}
