/* host LIBRARY dlopen|dlmopen|deepbind|chdir|unlink|replace|memory: loads the library that way and
 * calls its site_grab. chdir moves to the root folder in between, unlink removes the file, replace
 * renames the file `other` over it, and memory loads a copy that is on no disk. */
#include "../hazards/common.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

static char *copy_to_memory(const char *path)
{
    static char name[32];
    int copy = memfd_create("plugin", 0);
    CHECK(sendfile(copy, open(path, O_RDONLY), NULL, 1 << 30) > 0 && unlink(path) == 0);
    snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
    return name;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    if (strcmp(argv[2], "memory") == 0)
        argv[1] = copy_to_memory(argv[1]);
    int mode = RTLD_NOW | (strcmp(argv[2], "deepbind") ? 0 : RTLD_DEEPBIND);
    void *library =
        strcmp(argv[2], "dlmopen") ? dlopen(argv[1], mode) : dlmopen(LM_ID_NEWLM, argv[1], mode);
    CHECK(library && dlsym(library, "site_grab"));
    CHECK(strcmp(argv[2], "chdir") || chdir("/") == 0);
    CHECK(strcmp(argv[2], "unlink") || unlink(argv[1]) == 0);
    CHECK(strcmp(argv[2], "replace") || rename("other", argv[1]) == 0);
    ((void (*)(void))dlsym(library, "site_grab"))();
    return 0;
}
