/* A C program that loads exceptions.cpp as a plugin. The C++ runtime arrives late and out of
 * the global scope, so a preloaded unwinder wins the _Unwind_* symbols and a preloaded
 * operator new finds no next definition. Output and profile match the exceptions case. */
#include "common.h"
#include <dlfcn.h>

int main(void)
{
    void *plugin = dlopen(exe_path("_plugin.so"), RTLD_NOW | RTLD_LOCAL);
    CHECK(plugin);
    int (*run)(void) = (int (*)(void))dlsym(plugin, "run_exceptions");
    CHECK(run);
    return run();
}
