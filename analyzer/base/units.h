/* Sizes, times and counts as people read and type them. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include "base/error.h"

#include <heaplock/quantity.h>

#define UNMEASURED_TEXT "—"

/* Returned by value, so that `printf("%s", format_bytes(n).text)` needs no buffer. */
struct short_text {
    char text[48];
};

/* All take negative values, and give UNMEASURED_TEXT for NAN. */
struct short_text format_count(double count);     /* 1,234,567; a fraction below 100 as 12.5 */
struct short_text format_bytes(double bytes);     /* 512 B, 2.10 MiB */
struct short_text format_ns(double ns);           /* 0, 850 ns, 1.25 ms, 2m05s, 8h00m */
struct short_text format_percent(double percent); /* 22.0%, <0.1% */
struct short_text format_value(enum unit unit, double value);
struct short_text format_change(enum unit unit, double change); /* with + before a rise */

/* As heaplock/quantity.h says. Errors quote the text and show a valid form. */
bool parse_value(enum unit unit, const char *text, double *value, struct error *error);
/* The same, rounded to a whole number. Refuses a fractional count. */
bool parse_whole(enum unit unit, const char *text, uint64_t *value, struct error *error);

#endif
