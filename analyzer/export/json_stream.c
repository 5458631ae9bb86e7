#include "export/json_stream.h"

void json_stream_put(FILE *file, json_t *value)
{
    /* 15 digits hold eleven days of microseconds to the nanosecond. */
    json_dumpf(value, file, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_decref(value);
}
