#include "base/json_text.h"

#include "base/text.h"

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    char *valid = text_valid_utf8(text);
    json_t *string = json_string_nocheck(valid);
    free(valid);
    return string;
}

json_t *json_text_format(const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    json_t *string = json_text(text);
    free(text);
    return string;
}
