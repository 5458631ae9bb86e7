/* Symbols as the names that reports show and budgets match. */
#include "symbols/demangle.h"

#include "base/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define HASH "17h0123456789abcdefE"
#define ORDER_CLONE "_ZN50_$LT$shop..Order$u20$as$u20$core..clone..Clone$GT$"

static void test_names(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"parse.cold", "parse"},
        {"parse.constprop.0.isra.0", "parse"},
        {"main.main", "main.main"},
        {"_ZN4shop5parseEv.part.0", "shop::parse"},
        {"_ZN4shop5parse" HASH ".llvm.123", "shop::parse"},
        {ORDER_CLONE "5clone" HASH, "<shop::Order as core::clone::Clone>::clone"},
        {ORDER_CLONE "5clone" HASH ".llvm.123", "<shop::Order as core::clone::Clone>::clone"},
        {ORDER_CLONE "5clone" HASH ".cold", "<shop::Order as core::clone::Clone>::clone"},
        {"_ZN4shop13gr$uf6$$udf$e" HASH, "shop::größe"},
        {"_ZN41_$LT$$u65e5$..cold..A$LT$$u20000$$GT$$GT$1f" HASH, "<日::cold::A<𠀀>>::f"},
        {"_RNvCs1234_4shop5parse.llvm.123", "shop::parse"},
        {"_ZN99999999999999999999999short.cold", "_ZN99999999999999999999999short.cold"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
