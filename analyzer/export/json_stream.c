#include "export/json_stream.h"

#include "base/text.h"

json_t *json_stream_text(const char *format, ...)
{
    char *text = NULL;
    FORMAT_ARGUMENTS(text, format);
    char *valid = text_valid_utf8(text);
    json_t *string = json_string_nocheck(valid);
    free(valid);
    free(text);
    return string;
}

void json_stream_put(FILE *file, json_t *value)
{
    /* 15 digits hold eleven days of microseconds to the nanosecond. */
    json_dumpf(value, file, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_decref(value);
}
