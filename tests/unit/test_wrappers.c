/* Which frame of a stack is its site, in a profile and in the tree that the page is given. */
#include "analysis/pruned_tree.h"
#include "builder.h"
#include "model/load.h"
#include "model/wrappers.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void test_roles(void **state)
{
    (void)state;
    static const struct {
        const char *name, *module, *file;
        enum role role;
    } cases[] = {
        {"parse", "/app", "parse.c", ROLE_CODE},
        {"app+0x1234", "/app", NULL, ROLE_CODE},
        {"grow_by_realloc", "/app", NULL, ROLE_CANDIDATE},
        {"Arena::Allocate", "/app", NULL, ROLE_CANDIDATE},
        {"test_mutex_lock", "/app", NULL, ROLE_CODE},
        {"xmalloc", "/app", NULL, ROLE_PRIMITIVE},
        {"g_try_realloc_n", "/lib/libglib-2.0.so.0", NULL, ROLE_PRIMITIVE},
        {"operator new[]", "/lib/libstdc++.so.6", NULL, ROLE_PRIMITIVE},
        {"port::Mutex::Lock", "/app", NULL, ROLE_PRIMITIVE},
        {"MutexLock::MutexLock", "/app", NULL, ROLE_PRIMITIVE},
        {"std::vector<int>::push_back", "/app", NULL, ROLE_RUNTIME},
        {"<alloc::string::String as core::clone::Clone>::clone", "/app", NULL, ROLE_RUNTIME},
        {"fopen", "/lib/libc.so.6", NULL, ROLE_RUNTIME},
        {"allocate", "/app", "/usr/include/c++/12/bits/new_allocator.h", ROLE_RUNTIME},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (function_role(cases[i].name, cases[i].module, cases[i].file) != cases[i].role)
            fail_msg("%s", cases[i].name);
}

static const struct {
    const char *stack, *site;
} stacks[] = {
    {"main;parse;xmalloc", "parse"},
    {"main;load;std::vector::push_back;operator new", "load"},
    {"main;std::sort;compare;xstrdup", "compare"},              /* the runtime calls back */
    {"std::rt::init;std::env::args;xmalloc", "std::env::args"}, /* or acts alone */
    {"main;first;pool_alloc", "first"},                         /* it has two callers */
    {"main;second;pool_alloc", "second"},
    {"main;third;node_alloc", "node_alloc"}, /* it has one */
    {"main;fourth;xmalloc;chunk_alloc", "fourth"},
    {"main;fifth;fetch;decode", "fifth"}, /* by --alloc-fn */
};

static void test_sites(void **state)
{
    (void)state;
    struct builder *builder = builder_open();
    builder_image(builder, &(struct process_record){.pid = 1, .start_ns = 1000});
    builder_tick(builder, 1000);
    for (size_t i = 0; i < COUNT_OF(stacks); i++)
        builder_count(builder,
                      (struct hl_counter){.key = hl_key(0, builder_stack(builder, stacks[i].stack),
                                                        HL_COUNTER_HEAP),
                                          .values = {[HL_HEAP_ALLOCS] = i + 1}});
    struct filter filter = {.patterns[SELECT_ALLOC_FN] = {(const char *[]){"fetch"}, 1, 0}};
    struct profile *profile = profile_load(builder_finish(builder),
                                           (struct feed){.filter = &filter}, &(struct error){""});
    assert_non_null(profile);
    assert_int_equal(profile->stacks.count, COUNT_OF(stacks));

    bool *needed = xcalloc(profile->nodes.count, sizeof *needed);
    static const size_t node_limits[] = {SIZE_MAX, 1};
    for (size_t i = 0; i < COUNT_OF(node_limits); i++) {
        struct pruned_tree tree = pruned_tree_build(profile, needed, node_limits[i]);
        assert_int_equal(tree.pruned_count > 0, i);
        vec_each (stack, &profile->stacks) {
            const char *expected = stacks[stack_sum(stack, SUM_ALLOCS) - 1].site;
            const struct pruned_node *site =
                &tree.nodes.items[tree.nodes.items[tree.node_map[stack->node]].site];
            assert_string_equal(node_function(profile, stack->site)->name, expected);
            assert_string_equal(
                profile->functions.items[profile->locations.items[site->location].function].name,
                expected);
        }
        pruned_tree_free(&tree);
    }
    free(needed);
    profile_free(profile);
    builder_close(builder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_roles), cmocka_unit_test(test_sites)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
