#include "base/text.h"

#include <stdint.h>
#include <stdio.h>

/* The length of the valid UTF-8 character at `text`, or 0. */
static size_t decode_character(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > 4)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= least[length] && *code <= 0x10ffff && !surrogate ? length : 0;
}

/* C0 and C1 controls, line separators, and the marks that reorder text on a screen. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static char *clean(const char *text, bool for_terminal)
{
    char *result = xcalloc(strlen(text) + 1, 4), *out = result;
    while (*text) {
        uint32_t code = 0;
        size_t length = decode_character(text, &code);
        if (length && !(for_terminal && is_control(code))) {
            out = mempcpy(out, text, length);
            text += length;
        } else if (for_terminal) {
            out += snprintf(out, 5, "\\x%02x", (unsigned char)*text++);
        } else {
            out = stpcpy(out, "\ufffd");
            text++;
        }
    }
    return result;
}

char *text_valid_utf8(const char *text)
{
    return clean(text, false);
}

char *text_printable(const char *text)
{
    return clean(text, true);
}

/* wcwidth would depend on the locale, which may be C where the terminal is UTF-8. */
static size_t code_width(uint32_t code)
{
    static const uint32_t wide[][2] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                       {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                       {0x20000, 0x3fffd}};
    if (code < 0x370)
        return code < 0x300;
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (code >= wide[i][0] && code <= wide[i][1])
            return 2;
    return 1;
}

size_t text_advance(const char **text)
{
    uint32_t code = 0;
    size_t length = decode_character(*text, &code);
    *text += length ? length : 1;
    return length ? code_width(code) : 1;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text >= ' ' && *text <= '~'; text++)
        width++;
    while (*text)
        width += text_advance(&text);
    return width;
}

char *text_shorten(const char *text, size_t width)
{
    size_t left = text_width(text);
    if (left <= width || width == 0)
        return xstrdup(text);

    /* The end of a qualified name says more than its start. */
    size_t head_width = 0;
    const char *head_end = text;
    while (head_width + 2 <= width / 3)
        head_width += text_advance(&head_end);
    const char *tail = head_end;
    for (left -= head_width; head_width + 1 + left > width;)
        left -= text_advance(&tail);
    return xasprintf("%.*s…%s", (int)(head_end - text), text, tail);
}

char *text_shell_quote(const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*text && !text[strspn(text, plain)])
        return xstrdup(text);
    char *result = xcalloc(strlen(text) + 1, 4), *out = result;
    *out++ = '\'';
    for (; *text; text++)
        out = *text == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, text, 1);
    *out = '\'';
    return result;
}

void text_append(char **text, const char *format, ...)
{
    char *addition = NULL;
    FORMAT_ARGUMENTS(addition, format);
    char *joined = xasprintf("%s%s", *text ? *text : "", addition);
    free(addition);
    free(*text);
    *text = joined;
}

/* printf would take several times as long, for each address of a stripped program. */
char *text_with_offset(const char *name, uint64_t offset)
{
    int digits = (64 - __builtin_clzll(offset | 1) + 3) / 4;
    char *text = xreallocarray(NULL, strlen(name) + sizeof "+0x" + (size_t)digits, 1);
    char *out = stpcpy(stpcpy(text, name), "+0x");
    while (digits--)
        *out++ = "0123456789abcdef"[offset >> 4 * digits & 0xf];
    *out = '\0';
    return text;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
