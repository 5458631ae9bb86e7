#include "symbols/elf_file.h"

#include "base/clock.h"
#include "base/file_io.h"
#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <lzma.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum { MOST_MINI_BYTES = 1 << 30 };

char *build_id_to_hex(struct text build_id)
{
    char *hex = xcalloc(build_id.length + 1, 2);
    for (size_t i = 0; i < build_id.length; i++)
        snprintf(hex + 2 * i, 3, "%02x", (unsigned char)build_id.bytes[i]);
    return hex;
}

bool elf_has_build_id(Elf *elf, struct text build_id)
{
    const void *bytes = NULL;
    ssize_t length = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    return length > 0 && (size_t)length == build_id.length &&
           memcmp(bytes, build_id.bytes, build_id.length) == 0;
}

Elf_Scn *elf_section_of_type(Elf *elf, unsigned type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

Elf_Scn *elf_section_named(Elf *elf, const char *wanted, GElf_Shdr *header)
{
    size_t names = 0;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS
                               ? elf_strptr(elf, names, header->sh_name)
                               : NULL;
        if (name && strcmp(name, wanted) == 0)
            return section;
    }
    return NULL;
}

uint64_t elf_debug_info_bytes(Elf *elf)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    Elf_Scn *section = elf_section_named(elf, ".debug_info", &header)
                           ?: elf_section_named(elf, ".zdebug_info", &header);
    return !section                              ? 0
           : gelf_getchdr(section, &compression) ? compression.ch_size
                                                 : header.sh_size;
}

void elf_release_descriptor(struct elf_file *file)
{
    if (file->elf && elf_cntl(file->elf, ELF_C_FDREAD) == 0) {
        close_if_open(file->descriptor);
        file->descriptor = -1;
    }
}

void elf_close(struct elf_file *file)
{
    if (!file->elf)
        return;
    elf_end(file->elf);
    close_if_open(file->descriptor);
    free(file->image);
    file->image = NULL;
    file->elf = NULL;
}

bool elf_open_mini_debug_info(struct elf_file *file, Elf *binary)
{
    GElf_Shdr header;
    const Elf_Data *packed =
        elf_rawdata(elf_section_named(binary, ".gnu_debugdata", &header), NULL);
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed || lzma_stream_decoder(&stream, MOST_MINI_BYTES, 0) != LZMA_OK)
        return false;
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    char *image = NULL;
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && stream.total_out < MOST_MINI_BYTES) {
        stream.avail_out = stream.total_out + packed->d_size + 1;
        image = xreallocarray(image, 1, stream.total_out + stream.avail_out);
        stream.next_out = (uint8_t *)image + stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    Elf *elf = result == LZMA_STREAM_END ? elf_memory(image, stream.total_out) : NULL;
    lzma_end(&stream);
    if (elf)
        *file = (struct elf_file){elf, -1, image};
    else
        free(image);
    return elf;
}

/* The path comes from a capture, so it may name a device, which opening alone can disturb. */
static bool open_elf(struct elf_file *file, const char *path, struct stat *status)
{
    errno = 0;
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return false;
    file->descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file->descriptor < 0)
        return false;
    elf_version(EV_CURRENT);
    file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    if (!file->elf)
        close_if_open(file->descriptor);
    return file->elf && fstat(file->descriptor, status) == 0;
}

static bool is_as_recorded(Elf *elf, const struct stat *status, const struct module_record *module)
{
    if (module->build_id.length)
        return elf_has_build_id(elf, module->build_id);
    uint64_t mtime_ns = (uint64_t)status->st_mtim.tv_sec * SECOND_NS + status->st_mtim.tv_nsec;
    return (uint64_t)status->st_size == module->file_bytes && mtime_ns == module->mtime_ns;
}

static const char *open_if_recorded(struct elf_file *file, const char *path,
                                    const struct module_record *module)
{
    struct stat status;
    if (!open_elf(file, path, &status))
        return errno == ENOENT ? "is missing" : "cannot be read";
    if (is_as_recorded(file->elf, &status, module))
        return NULL;
    elf_close(file);
    return module->build_id.length ? "has changed since it was recorded (its build ID differs)"
                                   : "has changed since it was recorded";
}

/* Without a build ID, only a file of the same name can be taken for it. */
static bool open_copy_under(struct elf_file *file, char *folder, const struct module_record *module)
{
    const char *name = path_base_name(module->path.bytes);
    char *likeliest = xasprintf("%s/%s", folder, module->path.bytes);
    bool found = !open_if_recorded(file, likeliest, module);
    free(likeliest);
    FTS *tree = found ? NULL
                      : fts_open((char *[]){folder, NULL},
                                 FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry = NULL; tree && !found && (entry = fts_read(tree));)
        found = (module->build_id.length || strcmp(entry->fts_name, name) == 0) &&
                !open_if_recorded(file, entry->fts_path, module);
    if (tree)
        fts_close(tree);
    return found;
}

const char *elf_open_recorded(struct elf_file *file, const struct module_record *module)
{
    const char *problem = open_if_recorded(file, module->path.bytes, module);
    char *folders = xstrdup(getenv("HEAPLOCK_DEBUG_DIRS") ?: ""), *rest = folders;
    bool was_a_file = strchr(module->path.bytes, '/');
    for (char *folder; problem && was_a_file && (folder = strsep(&rest, ":"));)
        if (*folder && open_copy_under(file, folder, module))
            problem = NULL;
    free(folders);
    return problem;
}

bool elf_open_build(struct elf_file *file, const char *path, struct text build_id)
{
    struct stat status;
    if (!open_elf(file, path, &status) || !elf_has_build_id(file->elf, build_id))
        elf_close(file);
    return file->elf;
}

struct debug_search {
    struct elf_file *file;
    struct text build_id;
    const char *link; /* the file name in the binary's .gnu_debuglink, or null */
    GElf_Word link_crc;
    char *binary_folder;
    const char *binary_name;
};

static bool belongs_to_binary(const struct debug_search *search, Elf *elf)
{
    if (search->build_id.length)
        return elf_has_build_id(elf, search->build_id);
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == search->link_crc;
}

/* Frees the path. */
static bool try_path(const struct debug_search *search, char *path)
{
    struct stat status;
    GElf_Shdr header;
    struct elf_file *file = search->file;
    bool found =
        open_elf(file, path, &status) && belongs_to_binary(search, file->elf) &&
        (elf_section_of_type(file->elf, SHT_SYMTAB, &header) || elf_debug_info_bytes(file->elf));
    if (!found)
        elf_close(file);
    free(path);
    return found;
}

static bool try_debug_folder(const struct debug_search *search, const char *folder)
{
    char *hex = build_id_to_hex(search->build_id);
    bool found =
        *hex && (try_path(search, xasprintf("%s/.build-id/%.2s/%s.debug", folder, hex, hex + 2)) ||
                 /* The build from before it was stripped. */
                 try_path(search, xasprintf("%s%s/%s", folder, search->binary_folder,
                                            search->binary_name)) ||
                 try_path(search, xasprintf("%s/%s", folder, search->binary_name)));
    free(hex);
    if (found || !search->link)
        return found;
    return try_path(search, xasprintf("%s%s/%s", folder, search->binary_folder, search->link)) ||
           try_path(search, xasprintf("%s/%s", folder, search->link));
}

bool elf_open_debug_file(struct elf_file *file, const struct module_record *module, Elf *binary)
{
    const char *path = module->path.bytes, *slash = strrchr(path, '/');
    struct debug_search search = {.file = file,
                                  .build_id = module->build_id,
                                  .binary_folder = xstrndup(path, slash ? slash - path : 0),
                                  .binary_name = path_base_name(path)};
    if (binary)
        search.link = dwelf_elf_gnu_debuglink(binary, &search.link_crc);

    const char *chosen = getenv("HEAPLOCK_DEBUG_DIRS");
    char *folders = xasprintf("%s:" SYSTEM_DEBUG_FOLDER, chosen ? chosen : ""), *rest = folders;
    bool found = false;
    for (const char *folder; !found && (folder = strsep(&rest, ":"));)
        found = *folder && try_debug_folder(&search, folder);
    if (!found && search.link)
        found = try_path(&search, xasprintf("%s/%s", search.binary_folder, search.link)) ||
                try_path(&search, xasprintf("%s/.debug/%s", search.binary_folder, search.link));
    free(folders);
    free(search.binary_folder);
    return found;
}
