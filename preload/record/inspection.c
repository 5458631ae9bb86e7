#include "record/inspection.h"

#include "record/checker.h"
#include "record/ranges.h"
#include "record/shadow.h"
#include "stream/stream.h"
#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/loaded.h"
#include "sys/lookup.h"
#include "sys/options.h"
#include "sys/own_mappings.h"
#include "sys/side_stack.h"
#include "sys/text.h"
#include "unwind/frames.h"
#include "unwind/module_list.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>

enum {
    /* Scripts start thousands of small processes, so those do not wait. */
    WORTH_A_WAIT_BYTES = 8 * MIB,
    PATIENCE_MS = 20,
    PATIENCE_NS_PER_PAGE = 50,
    CHECK_PATIENCE_MS = 5000,
    LOOK_UP_EVERY_MS = 10,
};

uint32_t inspection_flags;
static uint32_t family;
static PER_IMAGE uint64_t inherited_peak_bytes, own_bytes, peak_bytes;

/* It carries over from the program that this one replaced. */
static uint64_t peak_since_fork_bytes(void)
{
    struct rusage usage = {0};
    SYSCALL(getrusage, RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * KIB;
}

void inspection_start(bool forked, bool heap_is_unseen)
{
    struct loaded_module library;
    if (loaded_find(&inspection_flags, &library))
        own_mappings_add(library.start, library.end - library.start);
    ranges_start_image();
    inherited_peak_bytes = forked || loaded_late ? 0 : peak_since_fork_bytes();
    family = forked ? family : live_header->serial;
    inspection_flags |= (forked || loaded_late ? HL_LAYOUT_UNRECORDED_BLOCKS : 0) |
                        (heap_is_unseen ? HL_LAYOUT_HEAP_UNSEEN : 0) |
                        (options.sample_bytes ? HL_LAYOUT_SAMPLED : 0) |
                        (options.leak_check ? HL_LAYOUT_CHECKS_AT_EXIT : 0);
    live_header->layout = (struct hl_layout){
        .last_module = live_header->layout.last_module,
        .version = HL_LAYOUT_VERSION,
        .address_bits = ARCH_ADDRESS_BITS,
        .flags = inspection_flags,
        .family = family,
        .resizing_offset = (int32_t)((char *)&local.resizing - (char *)__builtin_thread_pointer()),
        .shadow_root = (uintptr_t)shadow.blocks.root,
        .fine_root = (uintptr_t)shadow.fine.root,
        .own_table = (uintptr_t)&own_mappings,
        .range_table = (uintptr_t)&range_table,
        .live_bytes = (uintptr_t)peak_live_bytes_place()};
    /* Under Yama, only an ancestor could look otherwise. */
    if (options.leak_check && !loaded_late)
        SYSCALL(prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

void inspection_add_flag(uint32_t flag)
{
    __atomic_or_fetch(&inspection_flags, flag, __ATOMIC_SEQ_CST);
    if (generation_has_started() && live_header)
        __atomic_or_fetch(&live_header->layout.flags, flag, __ATOMIC_SEQ_CST);
}

/* With other threads running, opening a file could change the descriptor numbers they get. */
static uint64_t measure_peak_bytes(void)
{
    static char status[2 * KIB];
    uint64_t bytes = peak_since_fork_bytes();
    if (bytes > inherited_peak_bytes)
        return bytes;
    const char *line =
        __libc_single_threaded && text_read_file("/proc/self/status", status, sizeof status)
            ? strstr(status, "\nVmHWM:")
            : NULL;
    return line ? strtoull(line + strlen("\nVmHWM:"), NULL, 10) * KIB : 0;
}

void inspection_write_peak(void)
{
    if (loaded_late || LOAD(inspection_flags) & HL_LAYOUT_SANDBOXED ||
        !(peak_bytes = measure_peak_bytes()))
        return;
    own_bytes = own_mappings_resident_bytes();
    stream_put(HL_RECORD_PEAK_RSS, FIELDS(peak_bytes, own_bytes), NULL);
}

static bool is_watched(void)
{
    return control_is_supervised(control_word()) && LOAD(control->watched);
}

static void sleep_unless_changed(uint32_t request)
{
    SYSCALL(futex, &live_header->layout.request, FUTEX_WAIT, request,
            (&(struct timespec){0, LOOK_UP_EVERY_MS * MILLISECOND_NS}));
}

/* False if `record` has not taken the request, and will not. */
static bool ask_record(uint64_t patience_ns, bool is_for_check)
{
    uint32_t *request = &live_header->layout.request;
    uint64_t deadline_ns = clock_now_ns() + patience_ns;
    STORE(*request, HL_REQUEST_ASKED);
    STORE(control->request_slots[ADD(control->requests, 1) % HL_REQUEST_SLOTS],
          (uint64_t)SYSCALL(getpid) << 32 | live_header->serial);
    ADD(control->wakeups, 1);
    SYSCALL(futex, &control->wakeups, FUTEX_WAKE, 1);
    for (uint32_t state = 0; (state = LOAD(*request)) != HL_REQUEST_DONE;) {
        bool is_late = clock_now_ns() > deadline_ns;
        if (state == HL_REQUEST_ASKED && (is_late || !is_watched()) &&
            COMPARE_AND_SET(*request, HL_REQUEST_ASKED, HL_REQUEST_NONE))
            return false;
        if (!control_is_supervised(control_word()) || (is_late && !is_for_check))
            break;
        sleep_unless_changed(state);
    }
    return true;
}

static void ask_checker(void *unused)
{
    (void)unused;
    if (loaded_late)
        return;
    STORE(live_header->layout.request, HL_REQUEST_TAKEN);
    long checker = checker_start();
    while (checker > 0 && LOAD(live_header->layout.request) == HL_REQUEST_TAKEN &&
           checker_is_running(checker))
        sleep_unless_changed(HL_REQUEST_TAKEN);
}

static bool is_worth_a_wait(void)
{
    return live_header->serial == 0 || peak_bytes > own_bytes + WORTH_A_WAIT_BYTES;
}

/* glibc's function that runs the exit handlers leaves most of its frame unwritten, just where the
 * locals of main and its callees were. Only the registers that it saved are live. */
static const uintptr_t *live_frames(hook_frame frame)
{
    const uintptr_t *sp = arch_caller_sp(frame);
    uintptr_t caller = (uintptr_t)hook_caller(frame);
    struct loaded_module libc;
    struct thread *thread = NULL;
    if (!options.leak_check || !loaded_find(lookup_in_libc("exit"), &libc) || caller < libc.start ||
        caller >= libc.end || !(thread = thread_enter(frame)))
        return sp;
    uint64_t rule = frames_rule(caller - 1);
    thread_leave(thread);
    if (rule_kind(rule) != RULE_FROM_SP && rule_kind(rule) != RULE_FROM_BP)
        return sp;
    const uintptr_t *origin =
        rule_kind(rule) == RULE_FROM_SP ? sp : (const uintptr_t *)*arch_frame_record(frame);
    return arch_saved_registers(sp, origin + rule_offset(rule));
}

void inspection_await(hook_frame frame)
{
    if (recording_has_failed() || !(options.leak_check || (is_watched() && is_worth_a_wait())))
        return;
    struct hl_layout *layout = &live_header->layout;
    if (!COMPARE_AND_SET(layout->exiting_tid, 0, (uint32_t)SYSCALL(gettid)))
        return;
    uint64_t mask = signals_block();
    layout->exiting_stack = (uintptr_t)live_frames(frame);
    uintptr_t registers[HL_SAVED_REGISTERS] = {0};
    memcpy(registers, arch_saved_registers(arch_frame_record(frame), arch_caller_sp(frame)),
           ARCH_SAVED_REGISTERS * sizeof *registers);
    layout->exiting_registers = (uintptr_t)registers;
    layout->exiting_thread_pointer = (uintptr_t)__builtin_thread_pointer();
    if (!options.leak_check)
        ask_record(PATIENCE_MS * MILLISECOND_NS +
                       peak_bytes / LEAST_PAGE_BYTES * PATIENCE_NS_PER_PAGE,
                   false);
    else if (!is_watched() || !ask_record(CHECK_PATIENCE_MS * MILLISECOND_NS, true))
        side_stack_run(ask_checker, NULL);
    signals_restore(mask);
    layout->exiting_registers = 0;
}

void inspection_show_modules(void)
{
    if (recording_has_failed() || !module_list_has_news() || !is_watched() ||
        LOAD(live_header->layout.exiting_tid))
        return;
    uint64_t mask = signals_block();
    ask_record(PATIENCE_MS * MILLISECOND_NS, false);
    signals_restore(mask);
}
