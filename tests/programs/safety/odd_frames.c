/* Frames that a simple unwinder gets wrong. Each site_* allocates 100 times through leaf. */
#include <alloca.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { ROUNDS = 100, STACK_BYTES = 64 * 1024 };

#define FRAME __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static ucontext_t scheduler, coroutine;

FRAME static void leaf(void)
{
    void *block = malloc(24);
    USE(block);
    free(block);
}

FRAME static void site_alloca(size_t bytes)
{
    char *space = alloca(bytes);
    USE(space);
    leaf();
    USE(space);
}

FRAME static void site_realigned(size_t bytes)
{
    _Alignas(256) char aligned[256];
    char variable[bytes];
    USE(aligned);
    USE(variable);
    leaf();
    USE(aligned);
}

FRAME static void site_huge_frame(void)
{
    char space[2 << 20];
    USE(space);
    leaf();
    USE(space);
}

FRAME static void site_coroutine(void)
{
    for (int i = 0; i < ROUNDS / 10; i++) {
        leaf();
        swapcontext(&coroutine, &scheduler);
    }
}

int main(void)
{
    for (size_t i = 1; i <= ROUNDS; i++) {
        site_alloca(i % 7 * 48 + 1);
        site_realigned(i % 5 * 300 + 1);
        site_huge_frame();
    }
    for (int i = 0; i < 10; i++) {
        void *stack =
            mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        getcontext(&coroutine);
        coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
        coroutine.uc_link = &scheduler;
        makecontext(&coroutine, site_coroutine, 0);
        for (int turn = 0; turn <= ROUNDS / 10; turn++)
            swapcontext(&scheduler, &coroutine);
        munmap(stack, STACK_BYTES);
    }
    return 0;
}
