/* host LIBRARY dlopen|dlmopen|deepbind|chdir: loads the library that way, or plainly and then
 * moves to the root folder, and calls its site_grab. */
#include "../hazards/common.h"
#include <dlfcn.h>

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    int mode = RTLD_NOW | (strcmp(argv[2], "deepbind") ? 0 : RTLD_DEEPBIND);
    void *library =
        strcmp(argv[2], "dlmopen") ? dlopen(argv[1], mode) : dlmopen(LM_ID_NEWLM, argv[1], mode);
    CHECK(library && dlsym(library, "site_grab"));
    CHECK(strcmp(argv[2], "chdir") || chdir("/") == 0);
    ((void (*)(void))dlsym(library, "site_grab"))();
    return 0;
}
