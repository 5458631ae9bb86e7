/* Sizes, times and counts as people read and type them. */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include "base/error.h"

#include <stdint.h>

#define UNMEASURED_TEXT "—"

enum unit { UNIT_COUNT, UNIT_BYTES, UNIT_NS, UNIT_PERCENT };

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

/* Parses a non-negative quantity in any letter case, with optional space before the unit:
 *   counts   1000, 1_000, 1.5k, 2M
 *   bytes    512, 512B, 1.5 MiB, 64k and 64M (powers of 1024), 64kB and 64MB (powers of 1000)
 *   times    100us, 100 µs, 1.5s, 5m, 5min, 2h, 7d, 1h30m; only 0 may go without a unit
 *   percent  10, 10%
 * A comma is refused as ambiguous. Errors quote the text and show a valid form. */
bool parse_value(enum unit unit, const char *text, double *value, struct error *error);
/* The same, rounded to a whole number. Refuses a fractional count. */
bool parse_whole(enum unit unit, const char *text, uint64_t *value, struct error *error);

#endif
