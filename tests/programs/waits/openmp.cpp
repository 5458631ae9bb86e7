// openmp KIND: one wait for that kind of OpenMP lock. See pair.h.
#include "pair.h"

// As omp.h has them, which not every compiler's runtime installs.
extern "C" void omp_init_lock(void *), omp_set_lock(void *), omp_unset_lock(void *),
    omp_init_nest_lock(void *), omp_set_nest_lock(void *), omp_unset_nest_lock(void *);

void *table_lock[2];

static void unnamed(bool slowly)
{
#pragma omp critical
    if (slowly)
        keep_waiting();
}

static void named(bool slowly)
{
#pragma omp critical(totals)
    if (slowly)
        keep_waiting();
}

static void hinted(bool slowly)
{
#pragma omp critical(hinted_totals) hint(2)
    if (slowly)
        keep_waiting();
}

int main(int, char **argv)
{
    std::string kind = argv[1];
    auto *section = kind == "critical" ? unnamed : kind == "hinted" ? hinted : named;
    if (kind == "lock") {
        omp_init_lock(table_lock);
        contend([] { omp_set_lock(table_lock); }, [] { omp_unset_lock(table_lock); });
    } else if (kind == "nested") {
        omp_init_nest_lock(table_lock);
        contend([] { omp_set_nest_lock(table_lock), omp_set_nest_lock(table_lock); },
                [] { omp_unset_nest_lock(table_lock), omp_unset_nest_lock(table_lock); });
    } else {
        pair_up([&] { section(true); }, [&] { section(false); });
    }
}
