#include "trace/describe.h"

#include "base/memory.h"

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
    const char *id, *text;
} notes[] = {
    {"static", " is linked statically, so nothing can be preloaded into it. Link it dynamically."},
    {"setuid", " is setuid, setgid or has file capabilities, so the loader ignores the recorder. "
               "Record a plain copy of it, as a user who has the rights that it needs."},
    {"own_allocator", " has its allocator linked in, which hides its heap calls; locks are still "
                      "seen. Link the allocator as a shared library, or build without it."},
    {"sanitizer", " runs under a sanitizer, which replaces the allocator and distorts timings. "
                  "Profile a build without one."},
    {"pymalloc", " is Python with its own small-object allocator, so blocks of up to 512 bytes are "
                 "not seen. Set PYTHONMALLOC=malloc."},
    {"foreign", " is not an x86-64 glibc program, so it cannot load the recorder. Build it for "
                "that platform."},
};

const char *process_note_id(uint32_t note)
{
    return notes[__builtin_ctz(note)].id;
}

const char *process_note_text(uint32_t note)
{
    return notes[__builtin_ctz(note)].text;
}
