#include "unwind/modules.h"

#include "stream/live_file.h"
#include "sys/kernel.h"
#include "sys/loaded.h"
#include "sys/lookup.h"
#include "sys/map.h"
#include "sys/memory.h"
#include "sys/options.h"
#include "sys/text.h"
#include "unwind/module_list.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

static PER_IMAGE struct map modules_by_link_map, modules_by_identity;

static struct program_headers segments_of(const struct link_map *link_map)
{
    struct loaded_module loaded = {0};
    loaded_find(link_map->l_ld, &loaded);
    return module_program_headers(link_map, loaded.start);
}

/* Null unless the kernel has a name for the file that a module was mapped from, other than `path`.
 */
static const char *path_if_elsewhere(const struct link_map *link_map, const char *path)
{
    static char mapped[PATH_MAX];
    struct program_headers segments = segments_of(link_map);
    long length = -1;
    /* A link is named by a mapping's exact range, and the kernel may have split or joined some. */
    for (size_t i = 0; i < segments.count && length <= 0; i++) {
        const Elf64_Phdr *segment = &segments.headers[i];
        if (segment->p_type != PT_LOAD)
            continue;
        char link_buffer[64];
        struct text link = TEXT_IN(link_buffer);
        uintptr_t start = link_map->l_addr + segment->p_vaddr;
        text_add(&link, "/proc/self/map_files/");
        text_add_number(&link, page_start(start), 16);
        text_add(&link, "-");
        text_add_number(&link, round_up(start + segment->p_filesz, PAGE_BYTES), 16);
        length = SYSCALL(readlinkat, AT_FDCWD, link_buffer, mapped, sizeof mapped - 1);
    }
    mapped[length > 0 ? length : 0] = '\0';
    struct stat real = {0}, guessed = {0};
    if (SYSCALL(newfstatat, AT_FDCWD, mapped, &real) != 0)
        return NULL;
    SYSCALL(newfstatat, AT_FDCWD, path, &guessed);
    return real.st_ino == guessed.st_ino && real.st_dev == guessed.st_dev ? NULL : mapped;
}

/* The kernel adds this to the name of a file that has been removed, or never had a place. */
static const char *without_deletion_mark(char *path, size_t length)
{
    static const char mark[] = " (deleted)";
    if (length > strlen(mark) && texts_are_equal(path + length - strlen(mark), mark))
        path[length - strlen(mark)] = '\0';
    return path;
}

const char *module_path(const struct link_map *link_map)
{
    static char buffer[PATH_MAX];
    const char *name = link_map->l_name;
    if (link_map == module_of_program()) {
        /* With no loader base, the loader itself was run and given the program's path. */
        long length = getauxval(AT_BASE) ? SYSCALL(readlinkat, AT_FDCWD, "/proc/self/exe", buffer,
                                                   sizeof buffer - 1)
                                         : -1;
        buffer[length > 0 ? length : 0] = '\0';
        if (length > 0)
            return without_deletion_mark(buffer, (size_t)length);
        name = getauxval(AT_EXECFN) ? (const char *)getauxval(AT_EXECFN) : "";
    }
    if (name[0] == '/' || strncmp(name, "linux-vdso", strlen("linux-vdso")) == 0)
        return name;
    struct text path = TEXT_IN(buffer);
    long length = SYSCALL(getcwd, buffer, sizeof buffer);
    path.length = length > 0 ? (size_t)length - 1 : 0;
    text_add(&path, length > 0 ? "/" : "");
    text_add(&path, name);
    /* The program may have changed its folder since it loaded the module. */
    return path_if_elsewhere(link_map, buffer) ?: buffer;
}

static void find_build_id(const Elf64_Phdr *segment, uintptr_t bias,
                          struct module_identity *identity)
{
    uint64_t alignment = segment->p_align == 8 ? 8 : 4;
    const uint8_t *notes = (const uint8_t *)(bias + segment->p_vaddr);
    if (!address_is_readable((uintptr_t)notes))
        return;
    for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= segment->p_memsz;) {
        const Elf64_Nhdr *note = (const void *)(notes + at);
        uint64_t contents = round_up(at + sizeof *note + note->n_namesz, alignment);
        at = round_up(contents + note->n_descsz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            contents + note->n_descsz <= segment->p_memsz && note->n_descsz <= 64 &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0) {
            identity->build_id = notes + contents;
            identity->build_id_bytes = note->n_descsz;
        }
    }
}

/* Go's linker signs a program with a note, and a library or a program with cgo exports this. */
bool module_is_go(const struct link_map *link_map)
{
    struct program_headers table = segments_of(link_map);
    for (const Elf64_Phdr *header = table.headers; header < table.headers + table.count; header++) {
        const Elf64_Nhdr *note = (const void *)(link_map->l_addr + header->p_vaddr);
        if (header->p_type == PT_NOTE && header->p_memsz >= sizeof *note + sizeof "Go" &&
            address_is_readable((uintptr_t)(note + 1)) && memcmp(note + 1, "Go", sizeof "Go") == 0)
            return true;
    }
    return lookup_entry(link_map, "_cgo_topofstack");
}

static enum module_runtime runtime_in(const struct link_map *link_map)
{
    return lookup_entry(link_map, "PyEval_EvalCode")    ? RUNTIME_PYTHON
           : lookup_entry(link_map, "JNI_CreateJavaVM") ? RUNTIME_JVM
           : module_is_go(link_map)                     ? RUNTIME_GO
                                                        : RUNTIME_NONE;
}

bool module_has_code_at(const struct link_map *link_map, uintptr_t address)
{
    struct program_headers table = segments_of(link_map);
    for (const Elf64_Phdr *header = table.headers; header < table.headers + table.count; header++)
        if (header->p_type == PT_LOAD &&
            address - link_map->l_addr - header->p_vaddr < header->p_memsz)
            return header->p_flags & PF_X;
    return !table.count;
}

static struct module_identity identify(const struct link_map *link_map, struct module *module)
{
    struct module_identity identity = {.path = module_path(link_map),
                                       .build_id = (const uint8_t *)""};
    struct loaded_module loaded = {0};
    loaded_find(link_map->l_ld, &loaded);
    struct program_headers segments = module_program_headers(link_map, loaded.start);
    *module = (struct module){.bias = link_map->l_addr,
                              .start = UINTPTR_MAX,
                              .runtime = runtime_in(link_map),
                              .may_go_missing = module_may_go_missing(identity.path)};
    for (size_t i = 0; i < segments.count; i++) {
        const Elf64_Phdr *segment = &segments.headers[i];
        if (segment->p_type == PT_NOTE)
            find_build_id(segment, module->bias, &identity);
        if (segment->p_type == PT_LOAD) {
            module->start = min_u64(module->start, module->bias + segment->p_vaddr);
            module->end = max_u64(module->end, module->bias + segment->p_vaddr + segment->p_memsz);
        }
    }
    if (!segments.count) {
        module->start = loaded.start;
        module->end = loaded.end;
    }
    struct stat status = {0};
    if (!identity.build_id_bytes && SYSCALL(newfstatat, AT_FDCWD, identity.path, &status) == 0) {
        identity.file_bytes = (uint64_t)status.st_size;
        identity.mtime_ns =
            (uint64_t)status.st_mtim.tv_sec * SECOND_NS + (uint64_t)status.st_mtim.tv_nsec;
    }
    return identity;
}

struct module *module_define(const struct link_map *link_map)
{
    struct module *known = (struct module *)module_find(link_map);
    if (known)
        return known;
    struct module loaded;
    struct module_identity identity = identify(link_map, &loaded);
    uint64_t key = module_identity_hash(&identity);

    /* A binary that is loaded and unloaded for hours reuses one entry. */
    struct module *module = (struct module *)map_find(&modules_by_identity, key);
    loaded.id = module ? module->id : module_list_add(&identity);
    loaded.exports = module ? module->exports : (struct exports){0};
    if (!loaded.id)
        return NULL;
    if (!module || module->end)
        module = memory_keep(sizeof *module);
    if (module)
        *module = loaded;
    if (module && map_set(&modules_by_identity, key, (uintptr_t)module) &&
        map_set(&modules_by_link_map, (uintptr_t)link_map, (uintptr_t)module))
        return module;
    recording_fail_with(ENOMEM);
    return NULL;
}

const struct module *module_find(const void *block)
{
    return (const struct module *)map_find(&modules_by_link_map, (uintptr_t)block);
}

void module_forget(const struct link_map *link_map)
{
    struct module *module = (struct module *)module_find(link_map);
    if (module) {
        module->end = 0;
        map_set(&modules_by_link_map, (uintptr_t)link_map, 0);
    }
}
