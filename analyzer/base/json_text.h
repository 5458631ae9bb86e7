/* JSON strings from any bytes, where json_string would fail on invalid UTF-8. */
#ifndef BASE_JSON_TEXT_H
#define BASE_JSON_TEXT_H

#include <jansson.h>

/* Null gives JSON's null. */
json_t *json_text(const char *text);
json_t *json_text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
