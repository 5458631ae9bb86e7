/* The rule that shortens names. */
#include "base/patterns.h"
#include "base/short_names.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

static void test_template_arguments(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"std::vector<std::pair<int, int> >::at", "std::vector::at"},
        {"std::operator<< <char>", "std::operator<<"},
        {"Box<int>::operator<", "Box::operator<"},
        {"Box<int>::operator->", "Box::operator->"},
        {"<Vec<T> as Drop>::drop", "<Vec as Drop>::drop"},
        {"core::ptr::drop_in_place::<fn() -> u8>", "core::ptr::drop_in_place"},
        {"outer.<locals>.inner", "outer.<locals>.inner"},
        {"alloc@<module> (<string>)", "alloc@<module> (<string>)"},
        {"cut<short", "cut"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = name_without_templates(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

static void test_each_step(void **state)
{
    (void)state;
    const char *name = "shop::Store<int>::insert_order";
    static const struct {
        size_t width;
        const char *text;
    } cases[] = {{30, "shop::Store<int>::insert_order"},
                 {29, "shop::Store::insert_order"},
                 {24, "…Store::insert_order"},
                 {19, "…insert_order"},
                 {9, "…ins…rder"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char **texts = short_names(&name, 1, cases[i].width, SHORTEN_MIDDLE);
        assert_string_equal(*texts, cases[i].text);
        short_names_free(texts, 1);
    }
}

static void test_the_telling_word_stays(void **state)
{
    (void)state;
    const char *names[] = {"Map<std::string, Order>::at", "Map<std::string, User>::at",
                           "reader::json::parse_document", "writer::json::parse_document"};
    const char *expected[] = {"Map<…Order>::at", "Map<…User>::at", "reader…parse_document",
                              "writer…parse_document"};
    char **texts = short_names(names, COUNT_OF(names), 22, SHORTEN_MIDDLE);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(texts[i], expected[i]);
    short_names_free(texts, COUNT_OF(names));
}

static void test_a_second_shortening_keeps_the_telling_word(void **state)
{
    (void)state;
    char **texts =
        short_names((const char *[]){"warehouse::Table<…Order…>::insert"}, 1, 16, SHORTEN_MIDDLE);
    assert_non_null(strstr(*texts, "<…Order…>"));
    assert_null(strstr(*texts, "……"));
    short_names_free(texts, 1);
}

static void test_any_names_fit_and_stay_apart(void **state)
{
    (void)state;
    enum { NAMES = 30, ROUNDS = 300 };
    static const char *const pieces[] = {"a", "long_word", "::",   "<",
                                         ">", ", ",        "日本", "operator"};
    unsigned seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        char *names[NAMES];
        for (size_t i = 0; i < NAMES; i++) {
            names[i] = xstrdup("");
            for (int count = rand_r(&seed) % 14; count; count--)
                text_append(&names[i], "%s", pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
        }
        size_t width = 8 + (size_t)rand_r(&seed) % 30;
        char **texts = short_names((const char *const *)names, NAMES, width, SHORTEN_MIDDLE);
        for (size_t i = 0; i < NAMES; i++) {
            assert_in_range(text_width(texts[i]), 0, width);
            for (size_t k = 0; k < i; k++)
                assert_int_equal(!strcmp(texts[i], texts[k]), !strcmp(names[i], names[k]));
        }
        short_names_free(texts, NAMES);
        for (size_t i = 0; i < NAMES; i++)
            free(names[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_template_arguments), cmocka_unit_test(test_each_step),
        cmocka_unit_test(test_the_telling_word_stays),
        cmocka_unit_test(test_a_second_shortening_keeps_the_telling_word),
        cmocka_unit_test(test_any_names_fit_and_stay_apart)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
