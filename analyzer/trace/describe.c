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
