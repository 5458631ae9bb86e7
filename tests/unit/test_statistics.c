#include "base/statistics.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

static const double NO_SHIFT = 1e-12;

static void critical_values_match_the_printed_tables(void **state)
{
    (void)state;
    assert_float_equal(student_t_critical(0.05, 1), 12.706, 1e-3);
    assert_float_equal(student_t_critical(0.05, 8), 2.306, 1e-3);
    assert_float_equal(student_t_critical(0.01, 4), 4.604, 1e-3);
    assert_float_equal(student_t_critical(0.001, 30), 3.646, 1e-3);
    assert_float_equal(student_t_critical(0.05, 1000), 1.962, 1e-3);
    /* With one degree of freedom there is a closed form, which reaches the far tail. */
    assert_float_equal(student_t_critical(1e-6, 1) * tan(M_PI / 2 * 1e-6), 1, 1e-5);
}

static void equal_values_give_an_exact_change(void **state)
{
    (void)state;
    struct sample before = sample_summarise((double[]){1000, 1000, 1000}, 3, 10);
    struct sample after = sample_summarise((double[]){1007}, 1, 10);
    struct interval change = sample_change_interval(&before, &after, 0.05);
    assert_true(before.centre == 1000 && change.low == 7 && change.high == 7);
}

static void the_interval_matches_one_worked_on_paper(void **state)
{
    (void)state;
    /* In units of ln 2 the means are 1 and 4 and both variances 1: 4 degrees, t = 2.7764. */
    struct sample before = sample_summarise((double[]){1, 2, 4}, 3, NO_SHIFT);
    struct sample after = sample_summarise((double[]){8, 16, 32}, 3, NO_SHIFT);
    struct interval change = sample_change_interval(&before, &after, 0.05);
    double margin = 2.7764 * sqrt(2.0 / 3);
    assert_float_equal(change.low, exp2(4 - margin) - 2, 1e-2);
    assert_float_equal(change.high, exp2(4 + margin) - 2, 1e-2);
}

static struct sample noisy_sample(size_t count, double scale, unsigned short seed[3])
{
    double values[8];
    for (size_t i = 0; i < count; i++) {
        double normal = sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
        values[i] = scale * exp(0.4 * normal);
    }
    return sample_summarise(values, count, NO_SHIFT);
}

static void intervals_cover_the_truth_as_often_as_stated(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    for (size_t before_count = 1; before_count <= 5; before_count += 2) {
        int misses = 0;
        for (int trial = 0; trial < 2000; trial++) {
            struct sample before = noisy_sample(before_count, 100, seed);
            struct sample after = noisy_sample(5, 200, seed);
            struct interval change = sample_change_interval(&before, &after, 0.05);
            misses += change.low > before.centre || change.high < before.centre;
        }
        assert_in_range(misses, 60, 135);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(critical_values_match_the_printed_tables),
        cmocka_unit_test(equal_values_give_an_exact_change),
        cmocka_unit_test(the_interval_matches_one_worked_on_paper),
        cmocka_unit_test(intervals_cover_the_truth_as_often_as_stated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
