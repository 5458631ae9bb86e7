#include "run/attach/seccomp.h"
#include "run/inspect/cpu.h"

#include <linux/seccomp.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(verdict) BPF_STMT(BPF_RET, SECCOMP_RET_##verdict)

static void test_only_the_paths_of_a_call_count(void **state)
{
    (void)state;
    static const struct sock_filter filter[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ, CPU_AUDIT_ARCH, 1, 0),
        RETURN(KILL_PROCESS),
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JGE, 100, 0, 1),
        RETURN(ERRNO | 1),
        BPF_JUMP(BPF_JMP | BPF_JEQ, 7, 0, 1),
        RETURN(TRAP),
        BPF_JUMP(BPF_JMP | BPF_JEQ, 9, 0, 3),
        LOAD(args[2]),
        BPF_JUMP(BPF_JMP | BPF_JSET, 4, 0, 1),
        RETURN(KILL_THREAD),
        RETURN(ALLOW),
    };
    for (uint32_t call = 0; call < 200; call++)
        assert_int_equal(filter_may_kill(filter, COUNT_OF(filter), call), call == 7 || call == 9);
}

static void test_a_computed_verdict_may_be_anything(void **state)
{
    (void)state;
    static const struct sock_filter filter[] = {LOAD(args[0]), BPF_STMT(BPF_RET | BPF_A, 0)};
    assert_true(filter_may_kill(filter, COUNT_OF(filter), 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_only_the_paths_of_a_call_count),
                                       cmocka_unit_test(test_a_computed_verdict_may_be_anything)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
