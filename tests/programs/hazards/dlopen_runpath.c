/* Opens a plugin by bare name; only the RUNPATH of this executable leads to it. The loader
 * picks the search path from dlopen's caller, so a wrapper around dlopen must not
 * take that role. The plugin loads and its allocations are counted. */
#include "common.h"
#include <dlfcn.h>

int main(void)
{
    void *plugin = dlopen("librunpath_plugin.so", RTLD_NOW);
    CHECK(plugin);
    void (*entry)(void) = (void (*)(void))dlsym(plugin, "site_runpath_plugin");
    CHECK(entry);
    entry();
    puts("plugin found");
    return 0;
}
