#include "base/units.h"

#include "base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 1, 2))) static struct short_text short_text(const char *format, ...)
{
    struct short_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

/* Three significant digits. The bounds are where rounding adds a digit. */
static struct short_text with_unit(double value, const char *unit)
{
    double size = fabs(value);
    int decimals = size < 9.995 ? 2 : size < 99.95;
    return short_text("%.*f %s", decimals, value, unit);
}

struct short_text format_count(double count)
{
    if (isnan(count))
        return short_text(UNMEASURED_TEXT);
    if (fabs(count) >= 1e20 || (fabs(count) < 100 && count != round(count)))
        return short_text("%.3g", count);

    struct short_text digits = short_text("%.0f", fabs(count)), result = {""};
    char *out = result.text;
    if (count < 0)
        *out++ = '-';
    for (size_t length = strlen(digits.text), i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits.text[i];
    }
    return result;
}

struct short_text format_bytes(double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (isnan(bytes))
        return short_text(UNMEASURED_TEXT);
    if (fabs(bytes) < 1023.5)
        return short_text(bytes == round(bytes) || fabs(bytes) >= 100 ? "%.0f B" : "%.3g B", bytes);
    size_t unit = 0;
    bytes /= 1024;
    for (; fabs(bytes) >= 1023.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return with_unit(bytes, units[unit]);
}

struct short_text format_ns(double ns)
{
    double size = fabs(ns);
    if (isnan(ns))
        return short_text(UNMEASURED_TEXT);
    if (size == 0)
        return short_text("0");
    if (size < 999.5)
        return short_text("%.0f ns", ns);
    if (size < 999.5e3)
        return with_unit(ns / 1e3, "µs");
    if (size < 999.5e6)
        return with_unit(ns / 1e6, "ms");
    if (size < 99.95e9)
        return with_unit(ns / 1e9, "s");

    const char *sign = ns < 0 ? "-" : "";
    double seconds = round(size / 1e9), minutes = round(size / 60e9);
    if (seconds < 3600)
        return short_text("%s%.0fm%02.0fs", sign, floor(seconds / 60), fmod(seconds, 60));
    return short_text("%s%.0fh%02.0fm", sign, floor(minutes / 60), fmod(minutes, 60));
}

struct short_text format_percent(double percent)
{
    if (isnan(percent))
        return short_text(UNMEASURED_TEXT);
    if (percent > 0 && percent < 0.05)
        return short_text("<0.1%%");
    return short_text("%.1f%%", percent);
}

struct short_text format_value(enum unit unit, double value)
{
    switch (unit) {
    case UNIT_BYTES:
        return format_bytes(value);
    case UNIT_NS:
        return format_ns(value);
    case UNIT_PERCENT:
        return format_percent(value);
    default:
        return format_count(value);
    }
}

struct short_text format_change(enum unit unit, double change)
{
    if (unit == UNIT_PERCENT && !isnan(change) && change != 0)
        return short_text("%+.*f%%", fabs(change) < 0.05 ? 2 : 1, change);
    return short_text("%s%s", change > 0 ? "+" : "", format_value(unit, change).text);
}

static const struct suffix {
    enum unit unit;
    const char *spellings; /* each between bars */
    double factor;
} suffixes[] = {
    {UNIT_COUNT, "||", 1},
    {UNIT_COUNT, "|k|", 1e3},
    {UNIT_COUNT, "|m|", 1e6},
    {UNIT_COUNT, "|g|", 1e9},
    {UNIT_BYTES, "||b|byte|bytes|", 1},
    {UNIT_BYTES, "|k|ki|kib|", 0x1p10},
    {UNIT_BYTES, "|m|mi|mib|", 0x1p20},
    {UNIT_BYTES, "|g|gi|gib|", 0x1p30},
    {UNIT_BYTES, "|t|ti|tib|", 0x1p40},
    {UNIT_BYTES, "|kb|", 1e3},
    {UNIT_BYTES, "|mb|", 1e6},
    {UNIT_BYTES, "|gb|", 1e9},
    {UNIT_BYTES, "|tb|", 1e12},
    {UNIT_NS, "|ns|nsec|", 1},
    {UNIT_NS, "|us|usec|\u00b5s|\u03bcs|", 1e3}, /* the micro sign and the Greek letter */
    {UNIT_NS, "|ms|msec|", 1e6},
    {UNIT_NS, "|s|sec|secs|second|seconds|", 1e9},
    {UNIT_NS, "|m|min|mins|minute|minutes|", 60e9},
    {UNIT_NS, "|h|hr|hour|hours|", 3600e9},
    {UNIT_NS, "|d|day|days|", 86400e9},
    {UNIT_PERCENT, "||%|", 1},
};

static const char *const valid_forms[] = {
    [UNIT_COUNT] = "a count such as 1500 or 1.5k",
    [UNIT_BYTES] = "a size such as 512, 64KiB or 1.5MiB",
    [UNIT_NS] = "a time such as 100us, 5ms, 2s or 10m",
    [UNIT_PERCENT] = "a percentage such as 10%",
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* Digits with at most one point, and underscores between digits. Null if there are none. */
static const char *scan_number(const char *text, double *number)
{
    char digits[64];
    size_t length = 0;
    bool has_point = false, has_digit = false;
    for (; length + 1 < sizeof digits; text++) {
        if (*text == '_' && has_digit && isdigit((unsigned char)text[1]))
            continue;
        if (*text == '.' && !has_point)
            has_point = true;
        else if (isdigit((unsigned char)*text))
            has_digit = true;
        else
            break;
        digits[length++] = *text;
    }
    digits[length] = '\0';
    *number = strtod(digits, NULL);
    return has_digit ? text : NULL;
}

/* 0 if the unit has no such suffix. */
static double suffix_factor(enum unit unit, const char *text, size_t length)
{
    struct short_text wanted = short_text("|%.*s|", (int)(length < 20 ? length : 20), text);
    for (size_t i = 0; i < COUNT_OF(suffixes) && !memchr(text, '|', length); i++)
        if (suffixes[i].unit == unit && strcasestr(suffixes[i].spellings, wanted.text))
            return suffixes[i].factor;
    return 0;
}

bool parse_value(enum unit unit, const char *text, double *value, struct error *error)
{
    const char *form = valid_forms[unit], *rest = skip_spaces(text);
    if (strchr(text, ','))
        return error_set(error,
                         "'%s' is ambiguous, as a comma may group digits or mark decimals; "
                         "write 1500, 1_500 or 1.5",
                         text);
    double sum = 0;
    do {
        double number = 0;
        rest = scan_number(rest, &number);
        if (!rest)
            return error_set(error, "'%s' is not %s", text, form);
        rest = skip_spaces(rest);
        size_t length = strcspn(rest, "0123456789. \t");
        double factor = suffix_factor(unit, rest, length);
        if (factor == 0 && length > 0)
            return error_set(error, "'%s' has an unknown unit; give %s", text, form);
        if (factor == 0 && number != 0)
            return error_set(error, "'%s' needs a time unit: ns, us, ms, s, m or h", text);
        sum += number * factor;
        rest = skip_spaces(rest + length);
    } while (*rest && unit == UNIT_NS);

    if (*rest)
        return error_set(error, "'%s' is not %s", text, form);
    if (sum >= 0x1p63)
        return error_set(error, "'%s' is too large", text);
    /* 1.1k is 1100, not the double just above it. */
    *value = fabs(sum - round(sum)) <= sum * 1e-15 ? round(sum) : sum;
    return true;
}

bool parse_whole(enum unit unit, const char *text, uint64_t *value, struct error *error)
{
    double number = 0;
    if (!parse_value(unit, text, &number, error))
        return false;
    if (unit == UNIT_COUNT && number != round(number))
        return error_set(error, "'%s' is not a whole number", text);
    *value = (uint64_t)round(number);
    return true;
}
