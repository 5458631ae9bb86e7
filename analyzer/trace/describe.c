#include "trace/describe.h"

#include "base/memory.h"

#include <errno.h>

const char *command_name(uint32_t command)
{
    static const char *const names[] = {
        [0] = "unknown",
        [HL_COMMAND_START] = "start",
        [HL_COMMAND_STOP] = "stop",
        [HL_COMMAND_MARK] = "mark",
        [HL_COMMAND_SNAPSHOT] = "snapshot",
        [HL_COMMAND_TRIM] = "trim",
    };
    return names[command < COUNT_OF(names) ? command : 0];
}

char *command_line(struct text arguments)
{
    size_t length = arguments.length;
    if (length && !arguments.bytes[length - 1])
        length--;
    char *line = xcalloc(length + 1, 1);
    for (size_t i = 0; i < length; i++)
        line[i] = arguments.bytes[i] ?: ' ';
    return line;
}

static const struct {
    const char *id, *text, *wrapper_text;
} notes[] = {
    {"static",
     .text = " is linked statically, so nothing can be preloaded into it. Link it dynamically."},
    {"setuid",
     .text = " is setuid, setgid or has file capabilities, so the loader ignores the recorder. "
             "Record a plain copy of it, as a user who has the rights that it needs."},
    {"own_allocator",
     .text = " has its allocator linked in, which hides its heap calls; locks are still "
             "seen. Link the allocator as a shared library, or build without it.",
     .wrapper_text =
         " has an allocator linked in, so only the heap calls that it passes on are seen. "
         "Link the allocator as a shared library, or build without it."},
    {"sanitizer", .text =
                      " runs under a sanitizer, which replaces the allocator and distorts timings. "
                      "Profile a build without one."},
    {"pymalloc",
     .text = " is Python with its own small-object allocator, so blocks of up to 512 bytes are "
             "not seen. Set PYTHONMALLOC=malloc."},
    {"foreign", .text = " is not a 64-bit glibc program for this CPU, so it cannot load the "
                        "recorder. Build it for "
                        "that platform."},
    {"allocator_first",
     .text = " has an allocator ahead of the recorder in LD_PRELOAD, which hides its heap "
             "calls; locks are still seen. Put libheaplock.so first in LD_PRELOAD.",
     .wrapper_text =
         " has an allocator ahead of the recorder in LD_PRELOAD, so only the heap calls that it "
         "passes on are seen. Put libheaplock.so first in LD_PRELOAD."},
    {"dlmopen",
     .text = " loaded a library with dlmopen, so that library's allocations and locks are not "
             "seen. Load it with dlopen while profiling."},
    {"deepbind",
     .text = " loaded a library with RTLD_DEEPBIND, so that library's allocations and locks are "
             "not seen. Leave that flag out while profiling."},
    {"go", .text = " runs Go code, whose locks, channels and heap are not seen. Use Go's own "
                   "mutex, block and heap profiles for those."},
    {"libc_locks", .text = " may not change its own code, so --libc-locks had no effect. Record it "
                           "without MemoryDenyWriteExecute or a policy like it."},
    {"openmp", .text = " loaded an OpenMP runtime after it started, so OpenMP's locks are not "
                       "seen. Add that library to LD_PRELOAD."},
    {"clone", .text = " started tasks with clone that have no thread-local storage of their own, "
                      "so their futex and semaphore waits are not seen, nor are their starter's."},
    {"python", .text = " runs a Python whose frames cannot be read, so its stacks have only native "
                       "ones. Use CPython 3.11.1 to 3.13, built with the GIL."},
};

_Static_assert(1 << (COUNT_OF(notes) - 1) == HL_NOTE_LAST, "every note needs a text");

const char *process_note_id(uint32_t note)
{
    return notes[__builtin_ctz(note)].id;
}

const char *process_note_text(uint32_t note)
{
    return notes[__builtin_ctz(note)].text;
}

const char *process_note_wrapper_text(uint32_t note)
{
    return notes[__builtin_ctz(note)].wrapper_text;
}

#define UNRECORDED ": started but not recorded, so its events are missing. "

const char *obstacle_text(uint32_t obstacle)
{
    static const char *const texts[] = {
        [HL_OBSTACLE_NONE] =
            UNRECORDED "A static or setuid program cannot be recorded, nor one whose "
                       "user cannot read the library or write the capture.",
        [HL_OBSTACLE_LIBRARY_ABSENT] =
            UNRECORDED "It ran in a chroot or another mount namespace that lacks "
                       "libheaplock.so. Make the library appear at the same path inside.",
        [HL_OBSTACLE_LIBRARY_FORBIDDEN] =
            UNRECORDED "It ran as a user who may not read libheaplock.so. "
                       "Install heaplock where that user can read it.",
        [HL_OBSTACLE_CAPTURE_ABSENT] =
            UNRECORDED "It ran in a chroot or another mount namespace that lacks "
                       "the capture's folder. Make the folder appear at the same path inside.",
        [HL_OBSTACLE_CAPTURE_FORBIDDEN] =
            UNRECORDED "It ran as a user who may not write the capture. "
                       "Record as that user, or let that user write the capture's folder.",
    };
    return texts[obstacle < COUNT_OF(texts) ? obstacle : HL_OBSTACLE_NONE];
}

const char *check_outcome_text(uint32_t outcome)
{
    static const char *const texts[] = {
        [HL_CHECK_DONE] = "done",
        [HL_CHECK_FORBIDDEN] = "it may not be traced; detach any debugger, and record it with "
                               "--leak-check or look with CAP_SYS_PTRACE",
        [HL_CHECK_ENDED] = "it ended first",
        [HL_CHECK_SAMPLED] = "a search has to know every block; record it without --sample",
        [HL_CHECK_HEAP_UNSEEN] = "its calls to malloc do not reach the recorder",
        [HL_CHECK_BUSY] = "a thread could not be stopped without harm, as in a blocked write; try "
                          "again",
        [HL_CHECK_OTHER_VERSION] = "another version of heaplock records it; use that one",
        [HL_CHECK_NOT_RECORDING] = "its recording has failed",
        [HL_CHECK_OUT_OF_SIGHT] = "it is not in /proc here; look from its own PID namespace",
    };
    return outcome < COUNT_OF(texts) ? texts[outcome] : "the search failed";
}

static const char *perf_cure(const struct sampling_record *sampling)
{
    enum { MOST_USABLE_PARANOID = 2 };
    if (sampling->refusal_errno == ENOMEM)
        return "Raise `ulimit -l`";
    if (sampling->refusal_errno == EMFILE)
        return "Raise `ulimit -n` above the number of CPUs";
    if (sampling->refusal_errno == EACCES && sampling->paranoid > MOST_USABLE_PARANOID)
        return "Run `sudo sysctl kernel.perf_event_paranoid=2` on the host";
    if (sampling->flags & HL_SAMPLING_FILTERED)
        return "Allow perf_event_open in the seccomp filter (for Docker, --cap-add PERFMON)";
    if (sampling->refusal_errno == EACCES || sampling->refusal_errno == EPERM)
        return "Grant CAP_PERFMON, and allow perf events in any security module";
    return "Use a kernel with perf events";
}

char *sampling_refusal_text(const struct sampling_record *sampling)
{
    const char *reason = strerror((int)sampling->refusal_errno);
    if (sampling->method == HL_CPU_BY_TIMER)
        return xasprintf("CPU time is not sampled: there is no System V shared memory for the "
                         "timers (%s). Allow shmget, or use --cpu-method perf.",
                         reason);
    return xasprintf("CPU time is not sampled: perf events were refused (%s). %s; or use "
                     "--cpu-method timer, whose signals the program can notice.",
                     reason, perf_cure(sampling));
}
