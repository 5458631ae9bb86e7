#include "record/image.h"

#include "record/allocator.h"
#include "record/contention.h"
#include "record/delays.h"
#include "record/inspection.h"
#include "record/libc_locks.h"
#include "record/lock_names.h"
#include "record/process_facts.h"
#include "record/ranges.h"
#include "record/real.h"
#include "record/redirect.h"
#include "record/sampler.h"
#include "record/shadow.h"
#include "record/thread_list.h"
#include "record/ticks.h"
#include "record/timeline.h"
#include "stream/given_files.h"
#include "stream/presence.h"
#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/lookup.h"
#include "sys/options.h"
#include "sys/own_mappings.h"
#include "sys/recorder_lock.h"
#include "unwind/frames.h"
#include "unwind/learn.h"
#include "unwind/module_list.h"
#include "unwind/python_code.h"

#include <string.h>

static bool constructed, program_started, has_capture, forked, is_unrecordable;
static long pid, parent_pid;
static uint32_t late_notes;

static void prepare_program(void)
{
    if (!program_started) {
        learn_init();
        thread_list_init();
        recorder_lock_on_wait(delays_note_wait);
    }
    process_facts_gather(options.libc_locks && libc_locks_divert());
    if (!LOAD(control->cycles_ratio))
        COMPARE_AND_SET(control->cycles_ratio, 0, clock_measure_ratio());
    clock_cycles_ratio = LOAD(control->cycles_ratio);
}

static void start_program(void)
{
    clock_init();
    options_read();
    has_capture = capture_join();
    if (has_capture)
        prepare_program();
}

static void start_recording(void)
{
    uint64_t now_ns = clock_now_ns();
    if (generation_fork_sign == FORK_UNSEEN) {
        ADD(control->images, 1);
        ADD(control->lost_images, 1);
        recording_fail(HL_FAILURE_KERNEL, 0);
        return;
    }
    if (!stream_open())
        return;
    process_facts_write(pid, parent_pid, now_ns, forked);
    live_header->summary.notes = late_notes;
    module_list_start();
    module_define(module_of_program());
    frames_start();
    if (!shadow_start(allocator.packs_blocks) || !lock_names_start())
        recording_fail_with(ENOMEM);
    inspection_start(forked, process_heap_is_unseen());
    if ((forked || loaded_late) && options.sample_bytes)
        memset(sampler_filter, 0, sizeof sampler_filter);
    ticks_start(now_ns, forked);
    if (!forked)
        is_unrecordable = process_checks_every_access();
    if (is_unrecordable)
        recording_fail(HL_FAILURE_SANITIZER, 0);
    if (!is_unrecordable)
        cpu_timer_start_image();
    stream_publish();
    STORE(control->arrivals[live_header->serial % HL_ARRIVAL_SLOTS],
          (uint64_t)pid << 32 | live_header->serial);
}

bool image_start(void)
{
    if (loaded_late)
        return false;
    real_resolve(); /* any kind of event may be the first */
    /* A sanitizer allocates as it starts, when the libc functions it intercepts do not work yet. */
    if (!constructed && process_has_sanitizer())
        return false;
    if (program_started && !LOAD(generation_page.starting))
        residency_inherit();
    if (!generation_claim_start())
        return false;
    int saved_errno = errno;
    own_mappings_clear();
    forked = program_started;
    /* A daemon's parent may be gone already, so a forked child remembers it. One outside the
     * child's PID namespace has no pid there. */
    parent_pid = SYSCALL(getppid);
    parent_pid = forked && parent_pid ? pid : parent_pid;
    pid = SYSCALL(getpid);
    clock_read_offsets();
    presence_look_around();
    if (!forked)
        start_program();
    program_started = true;
    recorder_lock_abandon();
    if (has_capture && (!EXCHANGE(control->followed, 1) || options.follow) && recorder_lock()) {
        start_recording();
        recorder_unlock();
    }
    capture_finish_joining();
    generation_open();
    errno = saved_errno;
    return true;
}

/* Every hook is in place before any records, so no block or hold is seen by half. */
enum hl_attach_result image_attach(const struct hl_attach_request *request)
{
    generation_claim_start();
    own_mappings_clear();
    ranges_forget();
    residency_miss_all();
    late_notes = inspection_flags = 0;
    real_resolve_again();
    parent_pid = SYSCALL(getppid);
    pid = SYSCALL(getpid);
    clock_init();
    clock_read_offsets();
    presence_assume(request->vantage);
    options_set(request->settings, request->texts + strlen(request->texts) + 1);
    if (capture_map_control(given_file(HL_GIVEN_CONTROL)) && recorder_lock()) {
        prepare_program();
        program_started = true;
        start_recording();
        recorder_unlock();
    }
    enum hl_attach_result result = recording_has_failed() ? HL_ATTACH_FAILED
                                   : redirect_calls()     ? HL_ATTACH_DONE
                                                          : HL_ATTACH_PROTECTED;
    if (result == HL_ATTACH_DONE) {
        generation_open();
    } else {
        redirect_undo();
        image_release();
    }
    return result;
}

/* Needs the recorder lock. */
static void write_last_records(struct thread *thread)
{
    thread_list_check_name(thread);
    timeline_flush(&thread->timeline);
    timeline_end_tick(0);
}

void image_close(struct thread *thread)
{
    if (!generation_close())
        return;
    contention_settle_all(thread);
    if (recorder_lock()) {
        write_last_records(thread);
        recorder_unlock();
    }
}

void image_release(void)
{
    python_code_stop_watching();
    own_mappings_release(&pid);
    capture_map_control(-1);
    options.sample_bytes = 0;
    generation_release();
}

void image_note_constructed(void)
{
    constructed = true;
}

bool image_has_capture(void)
{
    return has_capture;
}

bool image_is_own_process(void)
{
    generation_notice_fork();
    return !LOAD(generation_page.starting) || SYSCALL(getpid) == pid;
}

void image_add_note(uint32_t note)
{
    __atomic_or_fetch(&late_notes, note, __ATOMIC_RELAXED);
    struct thread *thread = thread_enter(HOOK_FRAME());
    if (!thread)
        return;
    __atomic_or_fetch(&live_header->summary.notes, note, __ATOMIC_RELAXED);
    thread_leave(thread);
}

void image_end(enum hl_ending ending, int status, hook_frame frame)
{
    if (!image_is_own_process())
        return;
    struct thread *thread = thread_enter(frame);
    if (thread && ending != HL_ENDING_NONE) {
        contention_settle_all(thread);
        presence_keep(); /* the last thread may be past its destructors */
    }
    if (thread && ending != HL_ENDING_NONE && recorder_lock()) {
        write_last_records(thread);
        inspection_write_peak();
        /* `record` does this for many processes with one compressor, and after they are gone. */
        if (!control_is_supervised(control_word()) && !loaded_late) {
            counters_flush(&thread->counters);
            stream_settle();
        }
        recorder_unlock();
    }
    if (thread)
        thread_leave(thread);
    if (!generation_image() || !live_header)
        return;
    struct hl_summary *summary = &live_header->summary;
    summary->end_ns = ending == HL_ENDING_NONE ? 0 : clock_now_ns();
    summary->end_cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    summary->exit_status = (uint8_t)status;
    STORE(summary->ending, ending);
    if (ending == HL_ENDING_EXIT)
        inspection_await(frame);
    if (ending != HL_ENDING_NONE)
        inspection_show_modules();
}

void image_note_launch(uint64_t time_ns, long launched_pid, const char *path, bool failed,
                       enum hl_obstacle obstacle)
{
    generation_notice_fork();
    if (!generation_image() || recording_has_failed() || !options.follow ||
        recorder_lock_is_mine() || !address_is_readable((uintptr_t)path))
        return;
    uint64_t mask = signals_block();
    if (recorder_lock()) {
        size_t length = strnlen(path, HL_MAX_TEXT_BYTES);
        uint8_t *out = stream_begin(HL_RECORD_LAUNCH, length + 5 * HL_VARINT_MAX_BYTES);
        if (out) {
            out = hl_varint_put(hl_varint_put(out, time_ns), (uint64_t)launched_pid);
            out = stream_add_text(out, path, length);
            stream_end(hl_varint_put(hl_varint_put(out, failed), obstacle));
        }
        recorder_unlock();
    }
    signals_restore(mask);
}
