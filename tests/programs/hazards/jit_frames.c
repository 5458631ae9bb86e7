/* Calls malloc, and a C callback, from generated code that has no unwind data and
 * points the frame pointer at unreadable or nonsense addresses. Unwinding may stop at that frame
 * but must not crash; the callback's allocations and those made afterwards are counted. */
#include "common.h"

typedef void *allocator_fn(size_t);
typedef void *thunk_fn(size_t size, allocator_fn *target, uintptr_t frame_pointer);

#ifdef __aarch64__
static const uint32_t thunk_code[] = {
    0xa9be7bfd, /* stp x29, x30, [sp, #-32]! */
    0xaa0203fd, /* mov x29, x2               */
    0xd63f0020, /* blr x1                    */
    0xa8c27bfd, /* ldp x29, x30, [sp], #32   */
    0xd65f03c0, /* ret                       */
};
#else
static const unsigned char thunk_code[] = {
    0x55,             /* push %rbp      */
    0x48, 0x89, 0xd5, /* mov  %rdx,%rbp */
    0x52,             /* push %rdx      */
    0x52,             /* push %rdx      */
    0xff, 0xd6,       /* call *%rsi     */
    0x59,             /* pop  %rcx      */
    0x59,             /* pop  %rcx      */
    0x5d,             /* pop  %rbp      */
    0xc3,             /* ret            */
};
#endif

SITE void *site_callback(size_t size)
{
    return keep(malloc(size));
}
SITE void site_after_generated_code(void)
{
    CHURN(10, 92);
}

int main(void)
{
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code != MAP_FAILED);
    memcpy(code, thunk_code, sizeof thunk_code);
    __builtin___clear_cache(code, (char *)code + sizeof thunk_code);
    CHECK(mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0);
    thunk_fn *thunk = (thunk_fn *)code;

    /* A frame record that links to itself and returns into the generated code. */
    uintptr_t loop[2] = {(uintptr_t)loop, (uintptr_t)code + 8};
    const uintptr_t values[] = {(uintptr_t)loop, (uintptr_t)guarded_stack(4096) - 64, 0, 42,
                                ~(uintptr_t)15};
    for (int i = 0; i < 5; i++) {
        REPEAT (20) {
            free(thunk(130, site_callback, values[i]));
            free(thunk(170, malloc, values[i]));
        }
    }
    CHECK(munmap(code, 4096) == 0);
    site_after_generated_code();
    puts("generated code returned");
    return 0;
}
