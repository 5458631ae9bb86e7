#include "run/attach/recorder.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "run/attach/handover.h"
#include "run/attach/hold.h"
#include "run/attach/safe_point.h"
#include "trace/capture.h"

#include <sys/param.h>
#include <unistd.h>

enum { BUSY_POLL_US = 10000 };

struct errand {
    struct remote_recorder *recorder;
    struct hl_attach_request *request;
    size_t request_bytes;
    const struct image_files *files;
    bool may_open_folder;
    uint64_t result;
    uint32_t busy_tid;
};

static enum work_outcome send_request(struct caller *caller, struct errand *errand,
                                      struct error *error)
{
    uint64_t address = caller_put(caller, errand->request, errand->request_bytes);
    return address ? caller_call(caller,
                                 (struct remote_call){
                                     caller->process->entry, {address}, .needs_loader_lock = true},
                                 &errand->result, error)
                   : WORK_AGAIN;
}

static enum work_outcome send_with_files(struct caller *caller, struct errand *errand,
                                         struct error *error)
{
    int pair[2] = {-1, -1};
    enum work_outcome outcome = handover_files(caller, errand->files, pair, error);
    errand->request->socket = pair[1];
    if (outcome == WORK_DONE)
        outcome = send_request(caller, errand, error);
    handover_close(caller, pair[0]);
    handover_close(caller, pair[1]);
    return outcome;
}

static enum work_outcome start(struct caller *caller, void *context, struct error *error)
{
    struct errand *errand = context;
    enum work_outcome outcome = caller->process->entry
                                    ? WORK_DONE
                                    : handover_library(caller, errand->recorder->library, error);
    struct hl_control *page = errand->files->control->page;
    page->origin_ns = page->ticked_ns = clock_monotonic_ns();
    errand->request->socket = -1;
    errand->result = HL_ATTACH_UNREACHABLE;
    if (outcome == WORK_DONE && errand->may_open_folder)
        outcome = send_request(caller, errand, error);
    return outcome == WORK_DONE && errand->result == HL_ATTACH_UNREACHABLE
               ? send_with_files(caller, errand, error)
               : outcome;
}

static enum work_outcome release(struct caller *caller, void *context, struct error *error)
{
    struct errand *errand = context;
    errand->request->action = HL_ATTACH_RELEASE;
    enum work_outcome outcome = send_request(caller, errand, error);
    errand->busy_tid = (uint32_t)(errand->result >> HL_ATTACH_BUSY_TID_SHIFT);
    errand->result = (uint32_t)errand->result;
    return outcome;
}

/* A lone thread need not be held twice. */
static enum work_outcome stop(struct caller *caller, void *context, struct error *error)
{
    struct errand *errand = context;
    enum work_outcome outcome = send_request(caller, errand, error);
    thread_places threads = proc_threads(caller->process->pid, false);
    if (outcome == WORK_DONE && errand->result == HL_ATTACH_DONE && threads.count == 1)
        outcome = release(caller, errand, error);
    vec_free(&threads);
    return outcome;
}

static bool run_errand(struct errand *errand,
                       enum work_outcome (*run)(struct caller *, void *, struct error *),
                       struct error *error)
{
    struct remote_recorder *recorder = errand->recorder;
    struct work work = {run, errand, recorder->patience_ns, .may_be_cancelled = run == start};
    bool is_done = hold_for_work(recorder->process, &work, error);
    recorder->held_ns = MAX(recorder->held_ns, work.held_ns);
    return is_done;
}

static bool explain(const struct errand *errand, struct error *error)
{
    const char *capture = errand->recorder->process->modules.capture;
    switch (errand->result) {
    case HL_ATTACH_DONE:
        return true;
    case HL_ATTACH_OTHER_VERSION:
        return error_set(error, "it has the recorder of another version of heaplock; attach with "
                                "that one, or restart the program");
    case HL_ATTACH_TAKEN:
        return error_set(error,
                         "another `heaplock attach` is recording it into %s; use `heaplock "
                         "report` and `heaplock ctl` on that, or end that command",
                         capture ?: "a capture");
    case HL_ATTACH_UNRELEASED:
        return error_set(error,
                         "one of its threads is stopped inside the recorder; attach again later");
    case HL_ATTACH_UNREACHABLE:
        return error_set(error, "it could not take the capture's files; see whether it has run out "
                                "of descriptors, or a security module forbids them");
    case HL_ATTACH_PROTECTED:
        return error_set(error, "it may not change the protection of its own pages, in which the "
                                "hooks go; run it under `heaplock record` instead");
    default:
        return error_set(error, "the recorder could not start, because %s",
                         failure_text(errand->files->control->page->failure ?: HL_FAILURE_MAPPING));
    }
}

static uint64_t own_token(void)
{
    return clock_monotonic_ns() << 22 ^ (uint64_t)getpid();
}

bool recorder_remove(struct remote_recorder *recorder, struct error *error)
{
    struct hl_attach_request request = {HL_ATTACH_VERSION, HL_ATTACH_STOP, .token = own_token()};
    struct errand errand = {recorder, &request, .request_bytes = sizeof request};
    if (!run_errand(&errand, stop, error))
        return false;
    uint64_t deadline_ns = clock_monotonic_ns() + recorder->patience_ns;
    if (request.action == HL_ATTACH_STOP && errand.result == HL_ATTACH_DONE)
        errand.result = HL_ATTACH_UNRELEASED;
    while (errand.result == HL_ATTACH_UNRELEASED &&
           await_threads_outside(recorder->process, deadline_ns)) {
        if (!run_errand(&errand, release, error))
            return false;
        if (errand.busy_tid && sleeps_clear_of_recorder(recorder->process, errand.busy_tid))
            request.jumped_tid = errand.busy_tid;
        else if (errand.result == HL_ATTACH_UNRELEASED)
            usleep(BUSY_POLL_US);
    }
    /* Whoever has attached since has had to release it first. */
    return errand.result == HL_ATTACH_TAKEN || explain(&errand, error);
}

static void describe_start(struct errand *errand, const struct hl_setting_value *settings)
{
    const struct running_process *process = errand->recorder->process;
    const char *phase = settings[HL_SETTING_TRIPWIRE].text ?: "";
    char *folder = realpath(errand->files->control->folder, NULL), boot_id[40];
    errand->may_open_folder = folder && handover_path_is_shared(process, folder);
    const char *path = errand->may_open_folder ? folder : "";
    errand->request_bytes = sizeof *errand->request + strlen(path) + strlen(phase) + 2;
    struct hl_attach_request *request = errand->request = xcalloc(1, errand->request_bytes);
    proc_read(boot_id, sizeof boot_id, HL_BOOT_ID_PATH);
    *request = (struct hl_attach_request){
        HL_ATTACH_VERSION, HL_ATTACH_START, own_token(),
        .vantage = {hl_boot_number(boot_id), .pid_namespace = proc_pid_namespace(process->pid)}};
    memcpy(stpcpy(request->texts, path) + 1, phase, strlen(phase) + 1);
    free(folder);
    for (enum hl_setting setting = 0; setting < HL_SETTINGS; setting++)
        request->settings[setting] = settings[setting].number;
    for (enum hl_given_file which = 0; which < HL_GIVEN_FILES; which++) {
        struct stat status = {0};
        int file = image_files_open(errand->files, which);
        fstat(file, &status);
        close_if_open(file);
        request->inodes[which] = status.st_ino;
    }
}

/* A `heaplock attach` that was killed has left its image behind. */
bool recorder_start(struct remote_recorder *recorder, const struct image_files *files,
                    const struct hl_setting_value *settings, struct error *error)
{
    struct errand errand = {.recorder = recorder, .files = files};
    describe_start(&errand, settings);
    bool was_run = run_errand(&errand, start, error);
    if (was_run && errand.result == HL_ATTACH_UNRELEASED)
        was_run = recorder_remove(recorder, error) && run_errand(&errand, start, error);
    free(errand.request);
    return was_run && explain(&errand, error);
}
