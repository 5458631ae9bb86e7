/* Sizes, times and counts as people type them, for both halves. It calls no library function, since
 * the recorder needs it before libc has started.
 *
 * A quantity is not negative, is in any letter case, and may have space before its unit:
 *   counts   1000, 1_000, 1.5k, 2M
 *   bytes    512, 512B, 1.5 MiB, 64k and 64M (powers of 1024), 64kB and 64MB (powers of 1000)
 *   times    100us, 100 µs, 1.5s, 5m, 5min, 2h, 7d, 1h30m; only 0 may go without a unit
 *   percent  10, 10% */
#ifndef HEAPLOCK_QUANTITY_H
#define HEAPLOCK_QUANTITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

enum unit { UNIT_COUNT, UNIT_BYTES, UNIT_NS, UNIT_PERCENT };

enum hl_parse_result {
    HL_PARSED,
    HL_PARSE_MALFORMED,
    HL_PARSE_COMMA, /* which may group digits or mark decimals */
    HL_PARSE_UNKNOWN_UNIT,
    HL_PARSE_NO_UNIT,
    HL_PARSE_TOO_LARGE,
};

static inline const char *hl_quantity_form(enum unit unit)
{
    static const char *const forms[] = {
        [UNIT_COUNT] = "a count such as 1500 or 1.5k",
        [UNIT_BYTES] = "a size such as 512, 64KiB or 1.5MiB",
        [UNIT_NS] = "a time such as 100us, 5ms, 2s or 10m",
        [UNIT_PERCENT] = "a percentage such as 10%",
    };
    return forms[unit];
}

/* The place of the text from `start` to `end` among lower-case words that each end in a bar, or -1.
 * Case does not matter. */
static inline int hl_word_index(const char *words, const char *start, const char *end)
{
    for (int index = 0; *words; index++, words++) {
        const char *at = start;
        while (at < end && *words != '|' && *words == (*at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at))
            at++, words++;
        if (at == end && *words == '|')
            return index;
        while (*words != '|')
            words++;
    }
    return -1;
}

/* 0 if the unit has no such suffix. */
static inline double hl_suffix_factor(enum unit unit, const char *start, const char *end)
{
    static const struct {
        enum unit unit;
        const char *spellings;
        double factor;
    } suffixes[] = {
        {UNIT_COUNT, "|", 1},
        {UNIT_COUNT, "k|", 1e3},
        {UNIT_COUNT, "m|", 1e6},
        {UNIT_COUNT, "g|", 1e9},
        {UNIT_BYTES, "|b|byte|bytes|", 1},
        {UNIT_BYTES, "k|ki|kib|", 0x1p10},
        {UNIT_BYTES, "m|mi|mib|", 0x1p20},
        {UNIT_BYTES, "g|gi|gib|", 0x1p30},
        {UNIT_BYTES, "t|ti|tib|", 0x1p40},
        {UNIT_BYTES, "kb|", 1e3},
        {UNIT_BYTES, "mb|", 1e6},
        {UNIT_BYTES, "gb|", 1e9},
        {UNIT_BYTES, "tb|", 1e12},
        {UNIT_NS, "ns|nsec|", 1},
        {UNIT_NS, "us|usec|\u00b5s|\u03bcs|", 1e3}, /* the micro sign and the Greek letter */
        {UNIT_NS, "ms|msec|", 1e6},
        {UNIT_NS, "s|sec|secs|second|seconds|", 1e9},
        {UNIT_NS, "m|min|mins|minute|minutes|", 60e9},
        {UNIT_NS, "h|hr|hour|hours|", 3600e9},
        {UNIT_NS, "d|day|days|", 86400e9},
        {UNIT_PERCENT, "|%|", 1},
    };
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++)
        if (suffixes[i].unit == unit && hl_word_index(suffixes[i].spellings, start, end) >= 0)
            return suffixes[i].factor;
    return 0;
}

static inline bool hl_is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static inline const char *hl_skip_spaces(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* Digits with at most one point, and underscores between digits. Returns their end, or null if
 * there are none. The number is `*digits` divided by `*divisor`. */
static inline const char *hl_scan_number(const char *text, double *digits, double *divisor)
{
    bool has_point = false, has_digit = false;
    for (*digits = 0, *divisor = 1;; text++) {
        if (hl_is_digit(*text)) {
            has_digit = true;
            *digits = *digits * 10 + (*text - '0');
            *divisor *= has_point ? 10 : 1;
        } else if (*text == '.' && !has_point) {
            has_point = true;
        } else if (*text != '_' || !has_digit || !hl_is_digit(text[1])) {
            return has_digit ? text : NULL;
        }
    }
}

/* Sets *value only if it succeeds. */
static inline enum hl_parse_result hl_quantity_parse(enum unit unit, const char *text,
                                                     double *value)
{
    for (const char *at = text; *at; at++)
        if (*at == ',')
            return HL_PARSE_COMMA;
    double sum = 0;
    do {
        double digits = 0, divisor = 1;
        if (!(text = hl_scan_number(hl_skip_spaces(text), &digits, &divisor)))
            return HL_PARSE_MALFORMED;
        const char *suffix = text = hl_skip_spaces(text);
        while (*text && !hl_is_digit(*text) && *text != '.' && hl_skip_spaces(text) == text)
            text++;
        double factor = hl_suffix_factor(unit, suffix, text);
        if (factor == 0 && (text > suffix || digits != 0))
            return text > suffix ? HL_PARSE_UNKNOWN_UNIT : HL_PARSE_NO_UNIT;
        sum += digits * factor / divisor; /* in this order, 1.1k is exactly 1100 */
        text = hl_skip_spaces(text);
    } while (*text && unit == UNIT_NS);
    if (*text)
        return HL_PARSE_MALFORMED;
    if (!(sum < 0x1p63))
        return HL_PARSE_TOO_LARGE;
    *value = sum;
    return HL_PARSED;
}

#endif
