#include "run/recording.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "base/text.h"
#include "run/fold/keeper.h"
#include "run/new_capture.h"
#include "run/sample/sampler.h"
#include "run/supervisor.h"
#include "run/target.h"
#include "trace/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_REFUSED = 2, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

/* What the child needs, all made before the fork but for the path. */
struct child_plan {
    char *const *program;
    const struct recording_options *options;
    char *library;
    int library_descriptor;
    sigset_t signal_mask;
    struct sigaction child_action;
    int go[2], failure[2];
};

/* Allocated. */
static char *capture_path(const struct child_plan *plan, pid_t pid)
{
    const struct recording_options *options = plan->options;
    if (!options->path)
        return new_capture_default_path(options->settings[HL_SETTING_NAME].text ?: plan->program[0],
                                        pid);
    return (options->is_pattern ? new_capture_fill_in(options->path, pid, &(struct error){""})
                                : NULL)
               ?: xstrdup(options->path);
}

static void set_environment(const struct child_plan *plan, const char *path)
{
    char *folder = realpath(path, NULL);
    const char *others = getenv("LD_PRELOAD");
    bool has_others = others && *others;
    setenv("HEAPLOCK_OUT", xasprintf("%s" HL_JOIN_SUFFIX, folder ? folder : path), true);
    setenv("LD_PRELOAD",
           xasprintf("%s%s%s", plan->library, has_others ? ":" : "", has_others ? others : ""),
           true);
}

/* Waits to hear whether there is a capture, since its name may need this pid. */
static _Noreturn void become_program(struct child_plan *plan)
{
    bool recorded = false;
    close(plan->go[1]);
    if (read(plan->go[0], &recorded, 1) != 1)
        _exit(STATUS_REFUSED);
    if (recorded)
        set_environment(plan, capture_path(plan, getpid()));
    int nowhere = plan->options->quiet ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    for (int stream = 0; nowhere >= 0 && stream <= STDERR_FILENO; stream++)
        dup2(nowhere, stream);
    sigaction(SIGCHLD, &plan->child_action, NULL);
    sigprocmask(SIG_SETMASK, &plan->signal_mask, NULL);
    execvp(plan->program[0], plan->program);
    int reason = errno;
    _exit(write(plan->failure[1], &reason, sizeof reason) < 0 ? STATUS_CANNOT_RUN
                                                              : STATUS_NOT_FOUND);
}

static void log_run(struct control *control, char *const *program)
{
    char *file = target_find(program[0]), *arguments = NULL;
    size_t length = 0;
    FILE *joined = open_memstream(&arguments, &length);
    for (; joined && *program; program++)
        fwrite(*program, 1, strlen(*program) + 1, joined);
    if (joined)
        fclose(joined);
    struct record run = {
        .tag = HL_RECORD_RUN,
        .run = {clock_monotonic_ns(), file ? target_notes(file) : 0, {arguments, length}}};
    control_append_events(control, &run, 1, &(struct error){""});
    free(arguments);
    free(file);
}

static bool run_child(struct recording *recording, struct child_plan *plan, pid_t child,
                      struct error *error)
{
    const struct recording_options *options = plan->options;
    struct control control;
    recording->path = capture_path(plan, child);
    if (options->path && !new_capture_clear_the_way(
                             recording->path, options->settings[HL_SETTING_FORCE].number, error)) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        close(plan->failure[1]);
        return false;
    }
    /* An unusable folder is no reason not to run the program. */
    bool recorded = new_capture_create(recording->path, &control, &recording->warning);
    struct kept_files *kept = recorded ? kept_files_create(recording->path) : NULL;
    struct sampler *sampler = NULL;
    if (recorded) {
        log_run(&control, plan->program);
        supervisor_take_ticker(&control);
        sampler = sampler_start(child, false, &control, kept, options);
    } else {
        error_wrap(&recording->warning, "nothing was recorded; give -o a place you can write");
    }
    int reason = 0;
    close(plan->failure[1]);
    bool started = write(plan->go[1], &recorded, 1) == 1 &&
                   read(plan->failure[0], &reason, sizeof reason) != sizeof reason;
    pid_t keeper = recorded && started ? keeper_start(recording->path, options) : 0;
    int status = supervise(child, recorded ? &control : NULL, kept, options);
    bool may_fold = keeper_stop(keeper, recording->path, options);
    sampler_stop(sampler);
    recording->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (recorded && started)
        new_capture_finish(&control, kept, &recording->warning);
    kept_files_free(kept);
    if (recorded)
        control_close(&control);
    if (may_fold)
        keeper_leave_behind(recording->path, options);
    if (recorded && !started)
        capture_remove(recording->path, error);
    if (!recorded || !started) {
        free(recording->path);
        recording->path = NULL;
    }
    if (started)
        return true;
    recording->status = reason == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    return error_set(error, "cannot run %s: %s", plan->program[0], strerror(reason));
}

/* The loader splits LD_PRELOAD at these characters and has no way to quote them. */
static void name_library_safely(struct child_plan *plan)
{
    if (!strpbrk(plan->library, " :"))
        return;
    plan->library_descriptor = open(plan->library, O_RDONLY | O_CLOEXEC);
    free(plan->library);
    plan->library = xasprintf("/proc/%d/fd/%d", (int)getpid(), plan->library_descriptor);
}

static bool may_run(const char *name, struct recording *recording, struct error *error)
{
    char *file = target_find(name);
    free(file);
    if (file)
        return true;
    bool exists = strchr(name, '/') && access(name, F_OK) == 0;
    recording->status = exists ? STATUS_CANNOT_RUN : STATUS_NOT_FOUND;
    return error_set(error, "cannot run %s: %s", name,
                     exists ? "it is not an executable file" : "there is no such program");
}

static const char *variable(const char *name)
{
    return getenv(name);
}

struct recording_options recording_options_from_environment(void)
{
    struct recording_options options = {0};
    hl_settings_read(options.settings, variable);
    return options;
}

bool recording_run(struct recording *recording, char *const *program,
                   const struct recording_options *options, struct error *error)
{
    *recording = (struct recording){.status = STATUS_REFUSED};
    struct child_plan plan = {.program = program, .options = options, .library_descriptor = -1};
    if (!may_run(program[0], recording, error) || !(plan.library = preload_find(error)))
        return false;
    bool ran = (pipe2(plan.go, O_CLOEXEC) == 0 && pipe2(plan.failure, O_CLOEXEC) == 0) ||
               error_set(error, "cannot make a pipe: %s", strerror(errno));
    if (ran) {
        name_library_safely(&plan);
        supervisor_block_signals(&plan.signal_mask, &plan.child_action);
        fflush(NULL);
        pid_t child = fork();
        if (child == 0)
            become_program(&plan);
        ran = child > 0 ? run_child(recording, &plan, child, error)
                        : error_set(error, "cannot start a process: %s", strerror(errno));
        supervisor_restore_signals(&plan.signal_mask, &plan.child_action);
        int descriptors[] = {plan.go[0], plan.go[1], plan.failure[0], plan.library_descriptor};
        for (size_t i = 0; i < COUNT_OF(descriptors); i++)
            close_if_open(descriptors[i]);
    }
    free(plan.library);
    return ran;
}
