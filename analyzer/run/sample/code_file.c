#include "run/sample/code_file.h"

#include "base/file_io.h"
#include "base/proc_maps.h"
#include "model/wrappers.h"
#include "run/target.h"

#include <dwarf.h>
#include <heaplock/format/layout.h>
#include <sys/auxv.h>
#include <sys/param.h>

#define DELETED_MARK " (deleted)"

enum { MOST_COPIED_BYTES = 1 << 30 };

/* Takes the image. */
static void open_image(struct elf_file *file, char *image, size_t bytes)
{
    elf_version(EV_CURRENT);
    *file = (struct elf_file){image ? elf_memory(image, bytes) : NULL, -1, image};
    if (!file->elf)
        free(image);
}

/* Every process of this CPU's kind has the same one. */
static void open_vdso(struct elf_file *file)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t bytes = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    open_image(file, bytes ? memcpy(xcalloc(1, bytes), header, bytes) : NULL, bytes);
}

/* The loader maps the code and its tables, but no sections. */
static void open_from_memory(struct elf_file *file, struct live_memory *process, uint64_t inode)
{
    VEC(char) image = {0};
    proc_mappings mappings = proc_maps_read(process->folder);
    vec_each (mapping, &mappings) {
        uint64_t bytes = mapping->end - mapping->start;
        if (mapping->inode != inode || mapping->is_writable ||
            mapping->offset + bytes > MOST_COPIED_BYTES)
            continue;
        vec_extend_to(&image, MAX(mapping->offset + bytes, sizeof(Elf64_Ehdr)));
        live_memory_read(process, mapping->start, image.items + mapping->offset, bytes);
    }
    proc_maps_free(&mappings);
    Elf64_Ehdr *header = (Elf64_Ehdr *)image.items;
    if (header)
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    open_image(file, image.items, image.count);
}

/* A path that opens the very file. Allocated, or null. */
static char *find_on_disk(const struct live_memory *process, const char *path, uint64_t inode,
                          struct stat *status)
{
    char *places[] = {xasprintf("%s/root%s", process->folder, path), xstrdup(path),
                      xasprintf("%s/exe", process->folder)};
    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (!found && stat(places[i], status) == 0 && status->st_ino == inode)
            found = places[i];
        else
            free(places[i]);
    return found;
}

static void define_module(struct code_files *files, struct code_file *file,
                          const struct live_memory *process, const char *mapped_path)
{
    size_t length = strlen(mapped_path) -
                    (text_ends_with(mapped_path, DELETED_MARK) ? strlen(DELETED_MARK) : 0);
    char *path = strcmp(mapped_path, VDSO_MAPPING) == 0 ? xstrdup("linux-vdso.so.1")
                                                        : xstrndup(mapped_path, length);
    struct module_record module = {text_of(path), elf_build_id(file->file.elf), 0, 0};
    if (!module.build_id.length) {
        module.file_bytes = file->identity.bytes;
        module.mtime_ns = file->identity.modified_ns;
    }
    file->module = sample_log_module(files->log, module);
    kept_files_add(files->kept, process->folder, &module);
    free(path);
}

static void find_hook_sections(struct code_file *file, Elf *elf)
{
    if (!elf_section_named(elf, HL_HOOKS_SECTION, &file->hooks) ||
        !elf_section_named(elf, HL_HEAP_HOOKS_SECTION, &file->heap_hooks))
        file->hooks = file->heap_hooks = (GElf_Shdr){0};
}

/* A recorder that was handed over in memory shows no sections. */
static void borrow_hook_sections(struct code_file *file)
{
    char *path = preload_find(&(struct error){""});
    struct elf_file own = {0};
    if (path && elf_open(&own, path, &(struct stat){0})) {
        struct text ours = elf_build_id(own.elf), theirs = elf_build_id(file->file.elf);
        if (ours.length == theirs.length &&
            (!ours.length || memcmp(ours.bytes, theirs.bytes, ours.length) == 0))
            find_hook_sections(file, own.elf);
        elf_close(&own);
    }
    free(path);
}

static void read_layout(struct code_file *file)
{
    Elf *elf = file->file.elf;
    file->bytes = (const uint8_t *)elf_rawfile(elf, &file->size);
    file->tables = dwarf_getcfi_elf(elf);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        vec_push(&file->segments, segment);
    find_hook_sections(file, elf);
}

struct code_file *code_file_open(struct code_files *files, struct live_memory *process,
                                 const char *path, uint64_t inode)
{
    struct stat status;
    char *place = inode ? find_on_disk(process, path, inode, &status) : NULL;
    struct file_identity identity;
    memset(&identity, 0, sizeof identity); /* it is hashed as bytes */
    identity.device = inode ? process->pid : 0;
    identity.inode = inode;
    if (place)
        identity = (struct file_identity){status.st_dev, inode, (uint64_t)status.st_size,
                                          file_modified_ns(&status)};
    struct code_file *file = NULL;
    HASH_FIND(hh, files->open, &identity, sizeof identity, file);
    struct elf_file opened = {0};
    if (!file && place)
        elf_open(&opened, place, &status);
    else if (!file)
        inode ? open_from_memory(&opened, process, inode) : open_vdso(&opened);
    free(place);
    if (file || gelf_getclass(opened.elf) != ELFCLASS64) {
        elf_close(&opened);
        return code_file_share(file);
    }
    file = xcalloc(1, sizeof *file);
    *file = (struct code_file){
        .identity = identity, .file = opened, .users = 1, .is_jvm = module_is_jvm(path)};
    HASH_ADD(hh, files->open, identity, sizeof identity, file);
    elf_release_descriptor(&file->file);
    read_layout(file);
    if (!file->hooks.sh_size && strstr(path, PRELOAD_NAME))
        borrow_hook_sections(file);
    if (files->log)
        define_module(files, file, process, path);
    return file;
}

struct code_file *code_file_share(struct code_file *file)
{
    if (file)
        file->users++;
    return file;
}

void code_file_close(struct code_files *files, struct code_file *file)
{
    if (!file || --file->users)
        return;
    HASH_DEL(files->open, file);
    dwarf_cfi_end(file->tables);
    elf_close(&file->file);
    vec_free(&file->segments);
    free(file);
}

bool code_file_address(const struct code_file *file, uint64_t offset, uint64_t *address)
{
    vec_each (segment, &file->segments) {
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            offset - segment->p_offset < segment->p_filesz) {
            *address = segment->p_vaddr + offset - segment->p_offset;
            return true;
        }
    }
    return false;
}

const uint8_t *code_file_bytes(const struct code_file *file, uint64_t address, size_t count)
{
    vec_each (segment, &file->segments) {
        uint64_t into = address - segment->p_vaddr, offset = segment->p_offset + into;
        if (segment->p_type == PT_LOAD && into < segment->p_filesz && offset < file->size &&
            count <= file->size - offset)
            return file->bytes + offset;
    }
    return NULL;
}

/* libdw has the index too, but gives only the start of a row of rules. */
uint64_t code_file_function(const struct code_file *file, uint64_t address)
{
    static const uint8_t usual_form[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                         DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct index {
        uint8_t form[sizeof usual_form];
        int32_t tables;
        uint32_t count;
        struct {
            int32_t function, entry;
        } rows[];
    } __attribute__((packed));
    Dwarf_Frame *rules = NULL;
    if (!file->tables || dwarf_cfi_addrframe(file->tables, address, &rules) != 0)
        return 0;
    free(rules);
    vec_each (segment, &file->segments) {
        const struct index *index =
            segment->p_type == PT_GNU_EH_FRAME && segment->p_filesz > sizeof *index
                ? (const void *)code_file_bytes(file, segment->p_vaddr, segment->p_filesz)
                : NULL;
        if (!index || memcmp(index->form, usual_form, sizeof usual_form) != 0)
            continue;
        size_t low = 0;
        for (size_t high =
                 MIN(index->count, (segment->p_filesz - sizeof *index) / sizeof *index->rows);
             low < high;) {
            size_t middle = (low + high) / 2;
            if (segment->p_vaddr + (uint64_t)(int64_t)index->rows[middle].function <= address)
                low = middle + 1;
            else
                high = middle;
        }
        return low ? segment->p_vaddr + (uint64_t)(int64_t)index->rows[low - 1].function : 0;
    }
    return 0;
}
