/* For JSON files too large to build in memory first. */
#ifndef EXPORT_JSON_STREAM_H
#define EXPORT_JSON_STREAM_H

#include <jansson.h>
#include <stdio.h>

/* A string from any bytes. */
json_t *json_stream_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Writes the value compactly, and releases it. */
void json_stream_put(FILE *file, json_t *value);

#endif
