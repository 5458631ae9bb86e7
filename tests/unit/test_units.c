#include "base/patterns.h"
#include "base/text.h"
#include "base/units.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void test_quantities_as_people_type_them(void **state)
{
    (void)state;
    static const struct {
        enum unit unit;
        const char *text;
        double value;
    } cases[] = {{UNIT_COUNT, "1_000", 1000}, {UNIT_BYTES, "1.5 MiB", 1572864},
                 {UNIT_BYTES, "64kB", 64000}, {UNIT_NS, "100 US", 1e5},
                 {UNIT_NS, "100µs", 1e5},     {UNIT_NS, "1h30m", 5.4e12},
                 {UNIT_NS, "0", 0},           {UNIT_PERCENT, "10 %", 10},
                 {UNIT_COUNT, "1.1k", 1100},  {UNIT_NS, ".5 s 1ms", 5.01e8}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double value = -1;
        assert_true(parse_value(cases[i].unit, cases[i].text, &value, &(struct error){""}));
        assert_true(value == cases[i].value);
    }
}

static void test_doubtful_quantities_are_refused(void **state)
{
    (void)state;
    static const char *const times[] = {"100", "1,500us", "-1s", "", "1e400s", "nan", "5 parsecs"};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        assert_false(parse_value(UNIT_NS, times[i], &(double){0}, &(struct error){""}));
}

static void test_patterns(void **state)
{
    (void)state;
    assert_true(pattern_matches("parse_*", "parse_line"));
    assert_false(pattern_matches("parse", "parse_line"));
    assert_true(pattern_matches("Table::operator[]", "Table::operator[]"));
    assert_true(pattern_matches("std::vector::at", "std::vector<std::pair<int, int> >::at"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_quantities_as_people_type_them),
                                       cmocka_unit_test(test_doubtful_quantities_are_refused),
                                       cmocka_unit_test(test_patterns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
