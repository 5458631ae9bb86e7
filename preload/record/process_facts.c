#include "record/process_facts.h"

#include "record/allocator.h"
#include "record/real.h"
#include "record/sampler.h"
#include "stream/presence.h"
#include "stream/stream.h"
#include "sys/clock.h"
#include "sys/cpu_quota.h"
#include "sys/kernel.h"
#include "sys/lookup.h"
#include "sys/options.h"
#include "sys/text.h"
#include "unwind/modules.h"

#include <string.h>
#include <sys/utsname.h>

static struct {
    uint32_t notes, sight, cpus, quota_millicpus;
    size_t argument_bytes;
    char arguments[HL_MAX_TEXT_BYTES];
} facts;

/* Those it may run on. */
static uint32_t count_cpus(void)
{
    uint64_t mask[16] = {0}, cpus = 0;
    SYSCALL(sched_getaffinity, 0, sizeof mask, mask);
    for (size_t i = 0; i < COUNT_OF(mask); i++)
        for (uint64_t bits = mask[i]; bits; bits &= bits - 1)
            cpus++;
    return (uint32_t)cpus;
}

bool process_has_sanitizer(void)
{
    return lookup_from(module_of_program(), "__sanitizer_set_report_path");
}

bool process_checks_every_access(void)
{
    return lookup_from(module_of_program(), "__tsan_init") ||
           lookup_from(module_of_program(), "__msan_init");
}

static uint32_t find_notes(void)
{
    const struct link_map *program = module_of_program();
    const char *python_allocator =
        environment_value(loaded_late ? environ : initial_environment(), "PYTHONMALLOC");
    uint32_t notes = 0;
    const struct link_map *first_malloc = module_containing(lookup_from(program, "malloc"));
    if (loaded_late ? first_malloc == program : first_malloc != module_of_preload())
        notes |= first_malloc == program ? HL_NOTE_OWN_ALLOCATOR : HL_NOTE_ALLOCATOR_FIRST;
    if (process_has_sanitizer())
        notes |= HL_NOTE_SANITIZER;
    if (lookup_from(program, "Py_Initialize") &&
        (!python_allocator || strncmp(python_allocator, "malloc", strlen("malloc")) != 0))
        notes |= HL_NOTE_PYMALLOC;
    if (module_is_go(program) || lookup_from(program, "_cgo_topofstack"))
        notes |= HL_NOTE_GO;
    return notes;
}

static void copy_initial_arguments(void)
{
    for (char **argument = initial_arguments();
         *argument && facts.argument_bytes < sizeof facts.arguments; argument++) {
        struct text copy = text_start(facts.arguments + facts.argument_bytes,
                                      sizeof facts.arguments - facts.argument_bytes);
        text_add(&copy, *argument);
        facts.argument_bytes += copy.length + 1;
    }
}

/* A server may have written its title over them, and padded that. */
static void read_present_arguments(void)
{
    size_t length =
        text_read_file("/proc/thread-self/cmdline", facts.arguments, sizeof facts.arguments);
    while (length && (facts.arguments[length - 1] == ' ' || !facts.arguments[length - 1]))
        facts.arguments[--length] = '\0';
    facts.argument_bytes = length ? length + 1 : 0;
}

void process_facts_gather(bool times_libc_locks)
{
    facts.notes = find_notes();
    facts.sight = HL_SEES_BLOCKING | HL_SEES_MAPPINGS |
                  (real.GOMP_critical_start ? HL_SEES_OPENMP : 0) |
                  (options.leak_check ? HL_SEES_LOST_BLOCKS : 0);
    if (times_libc_locks)
        facts.sight |= HL_SEES_LIBC_LOCKS;
    else if (options.libc_locks)
        facts.notes |= HL_NOTE_LIBC_LOCKS_REFUSED;
    facts.cpus = count_cpus();
    facts.quota_millicpus = cpu_quota_millicpus();
    if (loaded_late)
        read_present_arguments();
    else
        copy_initial_arguments();
}

bool process_heap_is_unseen(void)
{
    return facts.notes & (HL_NOTE_OWN_ALLOCATOR | HL_NOTE_ALLOCATOR_FIRST);
}

static uint8_t *add_string(uint8_t *out, const char *string)
{
    return stream_add_text(out, string, strlen(string));
}

void process_facts_write(long pid, long parent_pid, uint64_t now_ns, bool forked)
{
    struct utsname host = {0};
    SYSCALL(uname, &host);
    const char *executable = module_path(module_of_program());
    const char *allocator_path = allocator.module ? allocator.module->l_name : "";
    const uint64_t fields[] = {(uint64_t)pid,
                               (uint64_t)parent_pid,
                               now_ns,
                               clock_read_ns(CLOCK_REALTIME),
                               loaded_late ? HL_ORIGIN_ATTACH
                               : forked    ? HL_ORIGIN_FORK
                                           : HL_ORIGIN_EXEC,
                               facts.cpus,
                               options.interval_ns,
                               options.sample_bytes,
                               options.sample_bytes ? SAMPLER_LOCK_PERIOD : 0,
                               facts.notes};
    uint8_t *out = stream_begin(
        HL_RECORD_PROCESS, (COUNT_OF(fields) + 7) * HL_VARINT_MAX_BYTES + strlen(host.nodename) +
                               strlen(executable) + strlen(allocator_path) + facts.argument_bytes);
    if (!out)
        return;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        out = hl_varint_put(out, fields[i]);
    out = add_string(add_string(add_string(out, host.nodename), executable), allocator_path);
    out = stream_add_text(out, facts.arguments, facts.argument_bytes);
    out = hl_varint_put(hl_varint_put(out, presence_pid_namespace()), facts.quota_millicpus);
    stream_end(hl_varint_put(out, facts.sight));
}
