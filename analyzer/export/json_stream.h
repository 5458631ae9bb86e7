/* For JSON files too large to build in memory first. */
#ifndef EXPORT_JSON_STREAM_H
#define EXPORT_JSON_STREAM_H

#include "base/json_text.h"

#include <stdio.h>

/* Writes the value compactly, and releases it. */
void json_stream_put(FILE *file, json_t *value);

#endif
