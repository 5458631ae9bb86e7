#include "symbols/debuginfod.h"

#include "base/file_io.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

/* The library is loaded on demand, since it brings curl and TLS, which would slow every `record`.
 */
#define FUNCTION(servers, name) ((__typeof__(name) *)dlsym((servers)->library, #name))

struct debuginfod {
    void *library;
    debuginfod_client *client;
};

static void (*show_progress)(double fraction);

static int note_progress(debuginfod_client *client, long done, long total)
{
    (void)client;
    show_progress(done < total ? (double)done / (double)total : 0);
    return 0;
}

struct debuginfod *debuginfod_connect(void (*progress)(double fraction), struct error *error)
{
    const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!urls || !urls[strspn(urls, " ")]) {
        error_set(error, "--debuginfod has no server to ask: set DEBUGINFOD_URLS to your "
                         "distribution's, or to your own");
        return NULL;
    }
    struct debuginfod servers = {.library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW)};
    if (!servers.library || !(servers.client = FUNCTION(&servers, debuginfod_begin)())) {
        error_set(error, "--debuginfod cannot load " DEBUGINFOD_SONAME ": install libdebuginfod1");
        return NULL;
    }
    show_progress = progress;
    FUNCTION(&servers, debuginfod_set_progressfn)(servers.client, note_progress);
    return memcpy(xcalloc(1, sizeof servers), &servers, sizeof servers);
}

void debuginfod_disconnect(struct debuginfod *servers)
{
    if (servers)
        FUNCTION(servers, debuginfod_end)(servers->client);
    free(servers);
}

int debuginfod_fetch(struct debuginfod *servers, struct text build_id, struct elf_file *file)
{
    enum { LONGEST_BUILD_ID = 64 };
    if (!build_id.length || build_id.length > LONGEST_BUILD_ID)
        return ENOENT;
    char *path = NULL;
    int descriptor = FUNCTION(servers, debuginfod_find_debuginfo)(
        servers->client, (const unsigned char *)build_id.bytes, (int)build_id.length, &path);
    show_progress(1);
    if (descriptor < 0)
        return -descriptor;
    close_if_open(descriptor);
    bool is_right = elf_open_build(file, path, build_id);
    free(path);
    return is_right ? 0 : ENOEXEC;
}
