/* Maps in every way. Each site's comment gives its mapped and still mapped pages. The last three
 * sites act at random, and the program prints what a model of the pages says of them. */
#include "../hazards/common.h"
#include <sys/syscall.h>

enum { PAGE = 4096, FIELD_PAGES = 3000, THREADS = 4, ROUNDS = 2000 };

#define MAP_AT(at, pages, flags)                                                                   \
    (char *)keep(mmap(at, (size_t)(pages)*PAGE, PROT_READ | PROT_WRITE,                            \
                      MAP_PRIVATE | MAP_ANONYMOUS | (flags), -1, 0))
#define MAP(pages) MAP_AT(NULL, pages, 0)

/* 100, and 55 once a hole of 30 is cut, 10 are replaced and 5 are moved. */
SITE char *site_cut(void)
{
    return MAP(100);
}

/* 10 and 10. */
SITE void site_fixed(char *at)
{
    CHECK(MAP_AT(at, 10, MAP_FIXED) == at);
}

/* 50 and 50. */
SITE void site_moved(char *at)
{
    CHECK(mremap(at, 5 * PAGE, 50 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
}

/* 1 and 1, since a length is rounded up. The rest fail. */
SITE void site_odd(char *mapped)
{
    errno = 77;
    CHECK(mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED && errno == 77);
    CHECK(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED && errno == EBADF);
    CHECK(munmap(mapped + 1, PAGE) == -1 && errno == EINVAL);
    CHECK(mremap(mapped, PAGE, 9 * PAGE, 0) == MAP_FAILED && errno == ENOMEM);
}

/* 8 and 5. */
SITE void site_break(void)
{
    CHECK(sbrk(8 * PAGE) != (void *)-1 && sbrk(-2 * PAGE) != (void *)-1);
    CHECK(brk((char *)sbrk(0) - PAGE) == 0);
}

/* 7 and 4. */
SITE void site_by_number(void)
{
    long at = syscall(SYS_mmap, 0L, 7L * PAGE, 0L, (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
    CHECK(at > 0 && syscall(SYS_munmap, at, 3L * PAGE) == 0);
}

/* 3 and 3, in the child. What it unmaps of its parent's is in no figure. */
SITE void site_child(char *inherited)
{
    CHECK(munmap(inherited, 20 * PAGE) == 0 && MAP(3) != MAP_FAILED);
}

/* THREADS * ROUNDS * 2 and THREADS * ROUNDS / 100 * 2, with addresses passing between threads. */
SITE void *site_racing(void *unused)
{
    REPEAT (ROUNDS) {
        char *at = MAP(2);
        CHECK(repeat_ % 100 == 0 || munmap(at, 2 * PAGE) == 0);
    }
    return unused;
}

#define RANDOM_SITE(name)                                                                          \
    SITE void name(char *at, int pages)                                                            \
    {                                                                                              \
        CHECK(MAP_AT(at, pages, MAP_FIXED) == at);                                                 \
    }
RANDOM_SITE(site_random0)
RANDOM_SITE(site_random1)
RANDOM_SITE(site_random2)

/* A page is never left unmapped, or the recorder might be given it. */
static void map_at_random(void)
{
    static void (*const sites[])(char *, int) = {site_random0, site_random1, site_random2};
    static int owners[FIELD_PAGES];
    long mapped[3] = {FIELD_PAGES}, live[3] = {0};
    unsigned seed = 14;
    char *field = MAP(FIELD_PAGES);
    site_random0(field, FIELD_PAGES);
    REPEAT (20000) {
        int site = rand_r(&seed) % 3, pages = 1 + rand_r(&seed) % (repeat_ % 500 ? 6 : 900);
        int first = rand_r(&seed) % (FIELD_PAGES - pages);
        sites[site](field + (size_t)first * PAGE, pages);
        mapped[site] += pages;
        while (pages--)
            owners[first + pages] = site;
    }
    REPEAT (FIELD_PAGES)
        live[owners[repeat_]]++;
    REPEAT (3)
        printf("%ld %ld\n", mapped[repeat_], live[repeat_]);
}

int main(void)
{
    char *cut = site_cut();
    site_odd(cut);
    site_fixed(cut + 20 * PAGE);
    site_moved(cut + 90 * PAGE);
    CHECK(munmap(cut + 40 * PAGE, 30 * PAGE) == 0);
    site_break();
    site_by_number();
    pid_t child = fork();
    if (child == 0) {
        site_child(cut);
        _exit(0);
    }
    pthread_t threads[THREADS];
    REPEAT (THREADS)
        threads[repeat_] = start_thread(site_racing, NULL);
    REPEAT (THREADS)
        join_thread(threads[repeat_]);
    map_at_random();
    return reap(child);
}
