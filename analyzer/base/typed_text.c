#include "base/typed_text.h"

#include "base/text.h"

#include <ctype.h>

char *typed_text_trim(char *text)
{
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

/* No-break spaces come with text pasted from a web page. */
static void plain_spaces(char *text)
{
    for (char *space = NULL; (space = strstr(text, "\u00a0")); text = space) {
        memmove(space + 1, space + 2, strlen(space + 2) + 1);
        *space = ' ';
    }
}

char *typed_text_tidy(char *text)
{
    text += text_starts_with(text, "\ufeff") ? strlen("\ufeff") : 0;
    plain_spaces(text);
    return typed_text_trim(text);
}

char *typed_text_unquoted(const char *value)
{
    static const char *const pairs[][2] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        size_t quotes = strlen(pairs[i][0]) + strlen(pairs[i][1]);
        if (strlen(value) >= quotes && text_starts_with(value, pairs[i][0]) &&
            text_ends_with(value, pairs[i][1]))
            return xstrndup(value + strlen(pairs[i][0]), strlen(value) - quotes);
    }
    return xstrdup(value);
}
