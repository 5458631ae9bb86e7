#include "sys/loaded.h"

#include "sys/kernel.h"

#include <sys/auxv.h>

enum { MAX_LINK_MAP_WORDS = 140, READER_PATIENCE_MS = 200 };

/* glibc's struct dl_find_object, which older headers lack. */
struct found_object {
    uint64_t flags;
    uintptr_t start, end;
    struct link_map *link_map;
    const void *frame_index;
    uint64_t reserved[7];
};

extern INTERNAL const char __ehdr_start[];

bool loaded_late;
EXPORTED extern bool heaplock_is_late __attribute__((alias("loaded_late")));

static int (*glibc_find_object)(const void *address, struct found_object *found);
/* Where a link map keeps its module's start, and after that its end. */
static size_t extent_word;
static PER_IMAGE uint32_t list_readers;

struct link_map *module_of_program(void)
{
    return _r_debug.r_map;
}

struct link_map *module_of_preload(void)
{
    static struct link_map *self;
    for (struct link_map *module = module_of_program(); module && !self; module = module->l_next)
        self = module->l_ld == _DYNAMIC ? module : NULL;
    return self;
}

/* The fields are private, so they are recognised by their values in our own link map. */
static size_t find_extent_word(void)
{
    const uintptr_t *words = (const uintptr_t *)module_of_preload();
    for (size_t i = sizeof(struct link_map) / sizeof *words; words && i < MAX_LINK_MAP_WORDS; i++)
        if (words[i] == (uintptr_t)__ehdr_start && words[i + 1] > (uintptr_t)&extent_word)
            return i;
    return 0;
}

void loaded_init(void *find_object)
{
    glibc_find_object = find_object;
    extent_word = find_object ? 0 : find_extent_word();
}

struct program_headers module_program_headers(const struct link_map *link_map, uintptr_t start)
{
    if (link_map == module_of_program())
        return (struct program_headers){(void *)getauxval(AT_PHDR), getauxval(AT_PHNUM)};
    const Elf64_Ehdr *header = (const void *)start;
    if (!address_is_readable(start) || header->e_ident[EI_MAG0] != ELFMAG0 ||
        header->e_ident[EI_MAG1] != ELFMAG1 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > LEAST_PAGE_BYTES)
        return (struct program_headers){0};
    return (struct program_headers){(const void *)(start + header->e_phoff), header->e_phnum};
}

static bool search_list(uintptr_t address, struct loaded_module *found)
{
    *found = (struct loaded_module){0};
    ADD(list_readers, 1);
    for (struct link_map *module = module_of_program(); extent_word && module && !found->link_map;
         module = LOAD(module->l_next)) {
        const uintptr_t *extent = (const uintptr_t *)module + extent_word;
        if (address >= extent[0] && address < extent[1])
            *found = (struct loaded_module){module, extent[0], extent[1], NULL};
    }
    ADD(list_readers, -1);
    return found->link_map;
}

static bool find_extent(const void *address, struct loaded_module *found)
{
    if (UNLIKELY(!glibc_find_object))
        return search_list((uintptr_t)address, found);
    struct found_object object;
    if (glibc_find_object(address, &object) != 0)
        return false;
    *found = (struct loaded_module){object.link_map, object.start, object.end, object.frame_index};
    return true;
}

bool loaded_find(const void *address, struct loaded_module *found)
{
    if (!find_extent(address, found))
        return false;
    struct program_headers segments = glibc_find_object
                                          ? (struct program_headers){0}
                                          : module_program_headers(found->link_map, found->start);
    for (size_t i = 0; i < segments.count; i++)
        if (segments.headers[i].p_type == PT_GNU_EH_FRAME)
            found->frame_index = (void *)(found->link_map->l_addr + segments.headers[i].p_vaddr);
    return true;
}

struct link_map *module_containing(const void *address)
{
    struct loaded_module found;
    return find_extent(address, &found) ? found.link_map : NULL;
}

/* The link map is off the list by now, so only those who were reading already can meet it. */
void loaded_await_readers(void)
{
    static PER_IMAGE uint32_t given_up; /* a signal handler may have jumped out of a search */
    for (int waited_ms = 0; LOAD(list_readers) > given_up && waited_ms < READER_PATIENCE_MS;
         waited_ms++)
        sleep_a_millisecond();
    given_up = LOAD(list_readers);
}
