#include "base/units.h"

#include "base/memory.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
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

bool parse_value(enum unit unit, const char *text, double *value, struct error *error)
{
    switch (hl_quantity_parse(unit, text, value)) {
    case HL_PARSED:
        return true;
    case HL_PARSE_COMMA:
        return error_set(error,
                         "'%s' is ambiguous, as a comma may group digits or mark decimals; "
                         "write 1500, 1_500 or 1.5",
                         text);
    case HL_PARSE_UNKNOWN_UNIT:
        return error_set(error, "'%s' has an unknown unit; give %s", text, hl_quantity_form(unit));
    case HL_PARSE_NO_UNIT:
        return error_set(error, "'%s' needs a time unit: ns, us, ms, s, m or h", text);
    case HL_PARSE_TOO_LARGE:
        return error_set(error, "'%s' is too large", text);
    default:
        return error_set(error, "'%s' is not %s", text, hl_quantity_form(unit));
    }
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
