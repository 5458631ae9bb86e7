#include "sys/text.h"

#include "sys/kernel.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct text text_start(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){buffer, 0, capacity};
}

void text_add(struct text *text, const char *string)
{
    while (*string && !text_is_full(text))
        text->bytes[text->length++] = *string++;
    text->bytes[text->length] = '\0';
}

void text_add_number(struct text *text, uint64_t number, unsigned base)
{
    char digits[24] = "";
    char *first = digits + sizeof digits - 1;
    do
        *--first = "0123456789abcdef"[number % base];
    while (number /= base);
    text_add(text, first);
}

bool text_is_full(const struct text *text)
{
    return text->length + 1 == text->capacity;
}

void text_print(struct text *text)
{
    for (char *letter = text->bytes; *letter; letter++)
        if (((unsigned char)*letter < ' ' && *letter != '\n') || *letter == '\x7f')
            *letter = '?';
    uint64_t mask = signals_block();
    long result = SYSCALL(write, STDERR_FILENO, text->bytes, text->length);
    /* A closed pipe or a file at its size limit also raises a signal, which would kill the host. */
    if (result == -EPIPE || result == -EFBIG) {
        uint64_t raised = UINT64_C(1) << ((result == -EPIPE ? SIGPIPE : SIGXFSZ) - 1);
        SYSCALL(rt_sigtimedwait, &raised, 0, &(struct timespec){0}, sizeof raised);
    }
    signals_restore(mask);
}

void text_warn(const char *const *parts)
{
    char buffer[512];
    struct text line = text_start(buffer, sizeof buffer - 1);
    text_add(&line, "heaplock: ");
    for (; *parts; parts++)
        text_add(&line, *parts);
    line.capacity++;
    text_add(&line, "\n");
    text_print(&line);
}

bool texts_are_equal(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

size_t text_read_file(const char *path, char *buffer, size_t capacity)
{
    long file = SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), length = 0;
    if (file >= 0) {
        length = SYSCALL(read, file, buffer, capacity - 1);
        SYSCALL(close, file);
    }
    length = length > 0 ? length : 0;
    buffer[length] = '\0';
    return (size_t)length;
}
