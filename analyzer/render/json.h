/* JSON through jansson. Functions that return a value return a new reference. */
#ifndef RENDER_JSON_H
#define RENDER_JSON_H

#include "base/json_text.h"
#include "model/profile.h"

#include <stdio.h>

enum { JSON_SCHEMA = 1 };

/* An array of json_text. */
json_t *json_texts(char *const *texts, size_t count);
/* An integer if the value is whole, null if it is NAN or infinite, else a real. */
json_t *json_figure(double value);

/* Sets every metric's key; for a sampled profile "errors": {KEY: 95% error}; and if there are any,
 * "upper_bounds": [KEY]. Returns `object`. */
json_t *json_add_metrics(json_t *object, const struct profile *profile, const struct tally *tally);
/* {"name": name, METRICS} */
json_t *json_named_metrics(const char *name, const struct profile *profile,
                           const struct tally *tally);
/* A command's top-level object: {"schema", "complete", "limitations", "sampled", "duration_ns"} */
json_t *json_document(const struct profile *profile);
/* [{"name", "file", "line", "inlined"}], innermost first. */
json_t *json_stack(const struct profile *profile, uint32_t node);
/* [{"below_ns", "count"}]: contended acquisitions by decade. */
json_t *json_wait_histogram(const struct profile *profile, const struct tally *tally);

/* Prints the value and a newline, and releases it. */
void json_print(json_t *value, FILE *file);
/* For the metrics of a lock or a size class, which no sample belongs to. Returns the object. */
json_t *json_drop_samples(json_t *object);

#endif
