/* Loads and unloads two plugins in turn, so that each takes the address the other just left.
 * Their code lines up but their frames differ in size. Each allocation belongs to the
 * plugin loaded at the time, and its stack goes on to the matching host function. */
#include "common.h"
#include <dlfcn.h>

typedef void entry_fn(void);

SITE void site_host_red(entry_fn *entry)
{
    entry();
    BARRIER();
}
SITE void site_host_tan(entry_fn *entry)
{
    entry();
    BARRIER();
}

static uintptr_t use_plugin(const char *suffix, const char *symbol, void (*host)(entry_fn *))
{
    void *plugin = dlopen(exe_path(suffix), RTLD_NOW);
    CHECK(plugin);
    entry_fn *entry = (entry_fn *)dlsym(plugin, symbol);
    CHECK(entry);
    host(entry);
    CHECK(dlclose(plugin) == 0);
    return (uintptr_t)entry;
}

int main(void)
{
    int reused = 0;
    REPEAT (5) {
        uintptr_t red = use_plugin("_red.so", "site_plugin_red", site_host_red);
        uintptr_t tan = use_plugin("_tan.so", "site_plugin_tan", site_host_tan);
        reused += red == tan;
    }
    fprintf(stderr, "same address in %d of 5 rounds\n", reused);
    puts("plugins swapped");
    return 0;
}
