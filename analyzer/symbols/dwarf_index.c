#include "symbols/dwarf_index.h"

#include "base/hash.h"
#include "symbols/elf_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

enum { MAX_NESTING = 1000 };

struct unit_entry {
    Dwarf_CU *key;
    struct dwarf_unit unit;
    UT_hash_handle hh;
};

struct dwarf_index {
    Dwarf *dwarf;
    VEC(Dwarf_CU *) units; /* those with code */
    range_index code;      /* values are places in `units` */
    struct unit_entry *indexed;
};

/* Returns whether there were any. */
static bool push_ranges(range_index *ranges, Dwarf_Die *die, size_t value)
{
    size_t count_before = ranges->count;
    Dwarf_Addr base = 0, start = 0, end = 0;
    /* Linkers move the code that they discard to address 0 or 1. */
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            vec_push(ranges, (struct range){.start = start, .end = end, .value = (uint32_t)value});
    return ranges->count > count_before;
}

/* libdw finds the file that dwz shares among binaries by its name, without checking it. */
static bool has_wrong_supplement(Dwarf *dwarf)
{
    const char *name = NULL;
    const void *build_id = NULL;
    ssize_t length = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &build_id);
    Dwarf *supplement = length > 0 ? dwarf_getalt(dwarf) : NULL;
    return supplement &&
           !elf_has_build_id(dwarf_getelf(supplement), (struct text){build_id, (size_t)length});
}

struct dwarf_index *dwarf_index_open(Elf *elf)
{
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (!dwarf || has_wrong_supplement(dwarf)) {
        dwarf_end(dwarf);
        return NULL;
    }
    struct dwarf_index *index = xcalloc(1, sizeof *index);
    index->dwarf = dwarf;
    /* .debug_aranges would be quicker, but clang does not write it. */
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        if (root.addr && push_ranges(&index->code, &root, index->units.count))
            vec_push(&index->units, unit);
    range_index_sort(&index->code);
    return index;
}

Dwarf *dwarf_index_handle(const struct dwarf_index *index)
{
    return index->dwarf;
}

static void free_unit(struct unit_entry *entry)
{
    vec_free(&entry->unit.scopes);
    vec_free(&entry->unit.code);
    free(entry);
}

void dwarf_index_close(struct dwarf_index *index)
{
    if (!index)
        return;
    hash_free_all(index->indexed, free_unit);
    vec_free(&index->units);
    vec_free(&index->code);
    dwarf_end(index->dwarf);
    free(index);
}

static void index_children(struct dwarf_unit *unit, Dwarf_Die *die, uint32_t parent, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_NESTING || dwarf_child(die, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        switch (tag) {
        case DW_TAG_subprogram:
        case DW_TAG_inlined_subroutine:
            push_ranges(&unit->code, &child, unit->scopes.count);
            /* fall through */
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
            vec_push(&unit->scopes, (struct scope){.die = child, .tag = tag, .parent = parent});
            index_children(unit, &child, (uint32_t)unit->scopes.count, depth + 1);
            break;
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
            index_children(unit, &child, parent, depth + 1);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
}

static struct dwarf_unit *indexed_unit(struct dwarf_index *index, Dwarf_CU *key)
{
    /* With -gsplit-dwarf, a skeleton has the lines and its partner in a .dwo file the entries. */
    Dwarf_Die root = {0}, partner = {0};
    uint8_t type = 0;
    dwarf_cu_info(key, NULL, &type, &root, &partner, NULL, NULL, NULL);
    Dwarf_Die *top = type == DW_UT_skeleton && partner.addr ? &partner : &root;

    struct unit_entry *entry = NULL;
    HASH_FIND_PTR(index->indexed, &top->cu, entry);
    if (entry)
        return &entry->unit;
    entry = xcalloc(1, sizeof *entry);
    entry->key = top->cu;
    entry->unit.root = root;
    HASH_ADD_PTR(index->indexed, key, entry);
    if (top->addr)
        index_children(&entry->unit, top, 0, 0);
    range_index_sort(&entry->unit.code);
    return &entry->unit;
}

struct dwarf_unit *dwarf_unit_numbered(struct dwarf_index *index, size_t number)
{
    return number < index->units.count ? indexed_unit(index, index->units.items[number]) : NULL;
}

struct dwarf_unit *dwarf_unit_at(struct dwarf_index *index, uint64_t address)
{
    const struct range *range = range_index_find(&index->code, address);
    return range ? dwarf_unit_numbered(index, range->value) : NULL;
}

struct dwarf_unit *dwarf_unit_of(struct dwarf_index *index, Dwarf_Die *die)
{
    return indexed_unit(index, die->cu);
}

struct scope *scope_at(const struct dwarf_unit *unit, uint64_t address)
{
    const struct range *range = range_index_find(&unit->code, address);
    return range ? &unit->scopes.items[range->value] : NULL;
}

static int compare_scopes(const void *left, const void *right)
{
    const char *a = ((const struct scope *)left)->die.addr;
    const char *b = ((const struct scope *)right)->die.addr;
    return (a > b) - (a < b);
}

struct scope *scope_of(const struct dwarf_unit *unit, const Dwarf_Die *die)
{
    if (!unit->scopes.count)
        return NULL;
    struct scope key = {.die = *die};
    return bsearch(&key, unit->scopes.items, unit->scopes.count, sizeof key, compare_scopes);
}

struct scope *scope_parent(const struct dwarf_unit *unit, const struct scope *scope)
{
    return scope->parent ? &unit->scopes.items[scope->parent - 1] : NULL;
}
