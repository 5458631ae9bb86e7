#include "run/attach/attach.h"

#include "base/clock.h"
#include "base/units.h"
#include "run/attach/recorder.h"
#include "run/fold/keeper.h"
#include "run/new_capture.h"
#include "run/sample/sampler.h"
#include "run/supervisor.h"
#include "run/target.h"
#include "trace/seal.h"

#include <sys/param.h>
#include <unistd.h>

#define LONGEST_SLEEP_NS (SECOND_NS / 10)

struct attachment {
    struct recording *recording;
    struct recording_options options; /* with no duration, which is not the recorder's affair */
    uint64_t duration_ns;
    struct running_process process;
    struct remote_recorder recorder;
    struct control control;
    struct image_files files;
};

/* A process may well be attached to more than once. */
static char *default_path(const struct attachment *attachment)
{
    const struct hl_setting_value *settings = attachment->options.settings;
    const char *name = settings[HL_SETTING_NAME].text ?: attachment->process.name;
    char *path = new_capture_default_path(name, (pid_t)attachment->process.pid);
    for (int number = 2; access(path, F_OK) == 0 && !settings[HL_SETTING_FORCE].number; number++) {
        char *numbered = xasprintf("%s-%d", name, number);
        free(path);
        path = new_capture_default_path(numbered, (pid_t)attachment->process.pid);
        free(numbered);
    }
    return path;
}

/* False if it was asked to end. */
static bool sleep_until(uint64_t wake_ns)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaddset(&signals, endings[i]);
    uint64_t sleep_ns = MIN(wake_ns - MIN(wake_ns, clock_monotonic_ns()), LONGEST_SLEEP_NS);
    return sigtimedwait(&signals, NULL, &(struct timespec){0, (long)sleep_ns}) < 0;
}

static void record_until_the_end(struct attachment *attachment, struct supervisor *supervisor)
{
    const struct hl_control *page = attachment->control.page;
    uint64_t end_ns = attachment->duration_ns
                          ? clock_monotonic_ns() + attachment->duration_ns +
                                attachment->options.settings[HL_SETTING_DELAY].number
                          : UINT64_MAX;
    while (clock_monotonic_ns() < end_ns && !page->failure && process_lives(&attachment->process)) {
        uint64_t wake_ns = supervisor_attend(supervisor);
        image_files_grow(&attachment->files);
        if (!sleep_until(MIN(wake_ns, end_ns)))
            break;
    }
}

static void check_for_leaks(struct attachment *attachment)
{
    struct control_report report = {0};
    control_leak_check(&attachment->control, &report, &attachment->recording->warning);
    control_report_free(&report);
}

static uint64_t cpu_time_of(uint32_t pid)
{
    clockid_t clock = 0;
    return clock_getcpuclockid((pid_t)pid, &clock) == 0 ? clock_read_ns(clock) : 0;
}

/* Returns whether the image's files may be sealed, which cuts them short under any mapping. */
static bool record_and_leave(struct attachment *attachment, struct kept_files *kept)
{
    struct running_process *process = &attachment->process;
    struct sampler *sampler =
        sampler_start((pid_t)process->pid, true, &attachment->control, kept, &attachment->options);
    struct supervisor *supervisor =
        supervisor_start(&attachment->control, kept, &attachment->options);
    char *quoted = text_shell_quote(attachment->recording->path);
    attachment->options.warn("recording %s (%u) into %s; one thread was held for %s%s",
                             process->name, process->pid, quoted,
                             format_ns((double)attachment->recorder.held_ns).text,
                             attachment->duration_ns ? "" : ". Press Ctrl-C to detach");
    free(quoted);
    pid_t keeper = keeper_start(attachment->recording->path, &attachment->options);
    record_until_the_end(attachment, supervisor);
    uint64_t end_ns = clock_monotonic_ns();
    keeper_stop(keeper, attachment->recording->path, &attachment->options);
    if (attachment->options.settings[HL_SETTING_LEAK_CHECK].number && process_lives(process))
        check_for_leaks(attachment);
    supervisor_finish(supervisor, NULL);
    uint64_t cpu_ns = cpu_time_of(process->pid);
    if (process_lives(process))
        image_files_note_detach(&attachment->files, cpu_ns);
    else
        image_files_note_process_end(&attachment->files, end_ns);
    sampler_stop(sampler);
    struct error error;
    if (recorder_remove(&attachment->recorder, &error) || !process_lives(process))
        return true;
    attachment->options.warn("recording has stopped, but the process keeps the recorder's memory "
                             "until it is next attached to: %s",
                             error.text);
    return false;
}

static void seal(const char *path)
{
    struct sealer *sealer = sealer_open(path, &(struct error){""});
    if (sealer)
        seal_ended_images(sealer, &(struct error){""});
    sealer_close(sealer);
}

static bool fill_capture(struct attachment *attachment, struct error *error)
{
    struct control *control = &attachment->control;
    supervisor_take_ticker(control);
    bool has_started =
        image_files_create(&attachment->files, control, attachment->process.own_pid, error) &&
        recorder_start(&attachment->recorder, &attachment->files, attachment->options.settings,
                       error);
    struct kept_files *kept = has_started ? kept_files_create(control->folder) : NULL;
    bool may_seal = has_started && record_and_leave(attachment, kept);
    supervisor_free_ticker(control);
    image_files_close(&attachment->files);
    if (may_seal)
        seal(control->folder);
    if (has_started)
        new_capture_finish(control, kept, &attachment->recording->warning);
    else
        image_files_remove(&attachment->files);
    kept_files_free(kept);
    return has_started;
}

static bool make_capture(struct attachment *attachment, struct error *error)
{
    const struct recording_options *options = &attachment->options;
    char *path = options->path
                     ? new_capture_fill_in(options->path, (pid_t)attachment->process.pid, error)
                     : default_path(attachment);
    attachment->recording->path = path;
    if (!path ||
        !new_capture_clear_the_way(path, options->settings[HL_SETTING_FORCE].number, error) ||
        !new_capture_create(path, &attachment->control, error))
        return false;
    bool is_filled = fill_capture(attachment, error);
    control_close(&attachment->control);
    if (!is_filled)
        capture_remove(path, &(struct error){""});
    return is_filled;
}

bool attach_run(struct recording *recording, struct attach_options attach,
                const struct recording_options *options, struct error *error)
{
    struct attachment attachment = {recording, *options,
                                    .duration_ns = options->settings[HL_SETTING_DURATION].number};
    struct hl_setting_value *settings = attachment.options.settings;
    settings[HL_SETTING_DURATION] = settings[HL_SETTING_LIBC_LOCKS] =
        settings[HL_SETTING_CPU_METHOD] = (struct hl_setting_value){0};
    settings[HL_SETTING_NO_FOLLOW].number = true;
    char *library = preload_find(error);
    if (!library)
        return false;
    sigset_t old_mask;
    struct sigaction old_child_action;
    supervisor_block_signals(&old_mask, &old_child_action);
    attachment.recorder =
        (struct remote_recorder){&attachment.process, library, .patience_ns = attach.patience_ns};
    bool is_open = process_open(&attachment.process, attach.pid,
                                clock_monotonic_ns() + attach.patience_ns, error);
    attachment.process.ignores_seccomp = attach.ignores_seccomp;
    bool is_recorded = is_open && make_capture(&attachment, error);
    if (!is_recorded)
        error_wrap(error, "cannot attach to %u", attach.pid);
    process_close(&attachment.process);
    supervisor_restore_signals(&old_mask, &old_child_action);
    free(library);
    return is_recorded;
}
