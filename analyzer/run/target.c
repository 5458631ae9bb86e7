#include "run/target.h"

#include "base/file_io.h"
#include "base/text.h"

#include "heaplock/format/trace.h"

#include <elf.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_INTERPRETERS = 4 };

static bool is_runnable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *target_find(const char *name)
{
    if (strchr(name, '/'))
        return is_runnable(name) ? xstrdup(name) : NULL;
    char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin"), *rest = folders, *found = NULL;
    for (const char *folder = NULL; !found && (folder = strsep(&rest, ":"));) {
        found = xasprintf("%s/%s", *folder ? folder : ".", name);
        if (!is_runnable(found)) {
            free(found);
            found = NULL;
        }
    }
    free(folders);
    return found;
}

static bool changes_identity(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 &&
           ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
            (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
            (getuid() && fgetxattr(file, "security.capability", NULL, 0) > 0));
}

/* Our own header, which the linker provides. */
extern const Elf64_Ehdr __ehdr_start;

static uint32_t elf_notes(int file, const char *path, const Elf64_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != __ehdr_start.e_machine)
        return HL_NOTE_FOREIGN;
    Elf64_Phdr segment;
    for (unsigned i = 0; i < header->e_phnum; i++) {
        if (!read_at(file, &segment, sizeof segment, header->e_phoff + i * sizeof segment))
            return 0;
        char loader[PATH_MAX] = "";
        if (segment.p_type == PT_INTERP && segment.p_filesz < sizeof loader &&
            read_at(file, loader, segment.p_filesz, segment.p_offset))
            return strstr(loader, "musl")   ? HL_NOTE_FOREIGN
                   : changes_identity(file) ? HL_NOTE_SETUID
                                            : 0;
    }
    return text_starts_with(path_base_name(path), "ld-") ? 0 : HL_NOTE_STATIC;
}

uint32_t target_notes(const char *path)
{
    union {
        Elf64_Ehdr header;
        char line[256];
    } start;
    for (int i = 0; i < MAX_INTERPRETERS; i++) {
        int file = open(path, O_RDONLY | O_CLOEXEC);
        if (file < 0)
            return 0;
        char *name = xstrdup(path); /* it may point into `start` */
        memset(&start, 0, sizeof start);
        bool is_elf = read(file, start.line, sizeof start.line - 1) > 0 &&
                      memcmp(start.line, ELFMAG, SELFMAG) == 0;
        uint32_t notes = is_elf ? elf_notes(file, name, &start.header) : 0;
        free(name);
        close(file);
        if (!text_starts_with(start.line, "#!"))
            return notes;
        char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\r\n")] = '\0';
        path = interpreter;
    }
    return 0;
}

char *preload_find(struct error *error)
{
    static const char *const places[] = {"../preload", HEAPLOCK_LIBDIR_FROM_BINDIR, "."};
    char *self = realpath("/proc/self/exe", NULL), *found = NULL;
    const char *folder = self ? dirname(self) : ".";
    for (size_t i = 0; !found && i < COUNT_OF(places); i++) {
        char *path = xasprintf("%s/%s/" PRELOAD_NAME, folder, places[i]);
        found = realpath(path, NULL);
        free(path);
    }
    if (!found)
        error_set(error, "libheaplock.so is not in %s/%s; install heaplock again", folder,
                  HEAPLOCK_LIBDIR_FROM_BINDIR);
    free(self);
    return found;
}
