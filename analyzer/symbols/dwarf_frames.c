#include "symbols/dwarf_frames.h"

#include "symbols/demangle.h"

#include <dwarf.h>

enum { MAX_REFERENCES = 16, MAX_QUALIFIERS = 64 }; /* damaged DWARF can hold cycles */

struct namer {
    struct dwarf_index *index;
    struct string_pool *pool;
};

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool follow(Dwarf_Die *die, unsigned reference)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    if (!dwarf_formref_die(dwarf_attr(die, reference, &attribute), &target))
        return false;
    *die = target;
    return true;
}

/* Only a declaration sits inside its namespaces and classes. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < MAX_REFERENCES; i++)
        if (!follow(&die, DW_AT_abstract_origin) && !follow(&die, DW_AT_specification))
            break;
    return die;
}

static const char *own_name(struct scope *scope)
{
    const char *name = string_attribute(&scope->die, DW_AT_name);
    if (name || scope->tag == DW_TAG_subprogram || scope->tag == DW_TAG_inlined_subroutine)
        return name;
    return scope->tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
}

/* A closure's type has no name, and all that marks it is its members. */
static bool is_closure_member(struct scope *parent, const char *name)
{
    return parent->tag != DW_TAG_namespace && !dwarf_hasattr(&parent->die, DW_AT_name) &&
           (strncmp(name, "operator", strlen("operator")) == 0 || strstr(name, "<lambda") ||
            strncmp(name, "_FUN", strlen("_FUN")) == 0);
}

static const char *scope_name(const struct namer *namer, struct dwarf_unit *unit,
                              struct scope *scope, int depth);

/* gcc gives no linkage name to what has internal linkage, so its name is put together here. */
static const char *qualified_name(const struct namer *namer, struct dwarf_unit *unit,
                                  struct scope *scope, int depth)
{
    const char *name = own_name(scope), *separator = "::";
    struct scope *parent = scope_parent(unit, scope);
    if (!name)
        return NULL;
    if (parent && is_closure_member(parent, name)) {
        parent = scope_parent(unit, parent);
        separator = "::{lambda}::";
    }
    const char *outer = parent ? scope_name(namer, unit, parent, depth + 1) : NULL;
    if (!outer)
        return pool_take(namer->pool, xasprintf("%s%s", separator + strlen("::"), name));
    return pool_take(namer->pool, xasprintf("%s%s%s", outer, separator, name));
}

static const char *scope_name(const struct namer *namer, struct dwarf_unit *unit,
                              struct scope *scope, int depth)
{
    if (scope->name || depth > MAX_QUALIFIERS)
        return scope->name;
    Dwarf_Die declaration = declaration_of(scope->die);
    struct dwarf_unit *home = dwarf_unit_of(namer->index, &declaration);
    struct scope *declared = scope_of(home, &declaration);
    if (!declared) {
        home = unit;
        declared = scope;
    }
    if (!declared->name) {
        const char *symbol = string_attribute(&scope->die, DW_AT_linkage_name);
        if (!symbol)
            symbol = string_attribute(&scope->die, DW_AT_MIPS_linkage_name);
        declared->name = symbol ? pool_take(namer->pool, demangle(symbol))
                                : qualified_name(namer, home, declared, depth);
    }
    return scope->name = declared->name;
}

static const char *full_path(struct string_pool *pool, struct dwarf_unit *unit, const char *file)
{
    if (!file)
        return NULL;
    const char *folder = file[0] == '/' ? NULL : string_attribute(&unit->root, DW_AT_comp_dir);
    /* libdw has already joined some names to a relative folder, as -ffile-prefix-map makes. */
    if (!folder || strncmp(file, folder, strlen(folder)) == 0)
        return pool_intern(pool, text_of(file));
    while (strncmp(file, "./", 2) == 0)
        file += 2;
    return pool_take(pool, xasprintf("%s/%s", folder, file));
}

static struct source_frame place_of_address(struct string_pool *pool, struct dwarf_unit *unit,
                                            uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->root, address);
    int line = 0;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct source_frame){0};
    return (struct source_frame){.file = full_path(pool, unit, dwarf_linesrc(row, NULL, NULL)),
                                 .line = (uint32_t)line};
}

static struct source_frame place_of_call(struct string_pool *pool, struct dwarf_unit *unit,
                                         Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0, line = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_getsrcfiles(&unit->root, &files, NULL) != 0)
        return (struct source_frame){0};
    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
    return (struct source_frame){.file =
                                     full_path(pool, unit, dwarf_filesrc(files, file, NULL, NULL)),
                                 .line = (uint32_t)line};
}

/* `place` is the line being executed in `scope`, which is null where no function is described. */
static void push_frames(const struct namer *namer, struct dwarf_unit *unit, struct scope *scope,
                        struct source_frame place, const char *outer_function,
                        source_frames *frames)
{
    bool inlined = scope && scope->tag == DW_TAG_inlined_subroutine;
    if (inlined)
        push_frames(namer, unit, scope_parent(unit, scope),
                    place_of_call(namer->pool, unit, &scope->die), outer_function, frames);
    else
        place.function = outer_function;
    if (scope && !place.function)
        place.function = scope_name(namer, unit, scope, 0);
    if (place.function || !inlined)
        vec_push(frames, place);
}

void dwarf_frames_at(struct dwarf_index *index, struct string_pool *pool, uint64_t address,
                     const char *outer_function, source_frames *frames)
{
    struct dwarf_unit *unit = dwarf_unit_at(index, address);
    if (unit)
        push_frames(&(struct namer){index, pool}, unit, scope_at(unit, address),
                    place_of_address(pool, unit, address), outer_function, frames);
}

/* A function inlined to no instructions at all leaves only its abstract entry. */
static bool is_compiled_function(struct scope *scope)
{
    Dwarf_Die *die = &scope->die;
    return scope->tag == DW_TAG_inlined_subroutine ||
           (scope->tag == DW_TAG_subprogram && !dwarf_hasattr(die, DW_AT_declaration));
}

bool dwarf_each_function(struct dwarf_index *index, struct string_pool *pool, name_visitor *visit,
                         void *context)
{
    struct namer namer = {index, pool};
    struct dwarf_unit *unit = NULL;
    for (size_t number = 0; (unit = dwarf_unit_numbered(index, number)); number++) {
        vec_each (scope, &unit->scopes) {
            const char *name =
                is_compiled_function(scope) ? scope_name(&namer, unit, scope, 0) : NULL;
            if (name && !visit(context, name))
                return false;
        }
    }
    return true;
}

bool dwarf_each_file(struct dwarf_index *index, struct string_pool *pool, name_visitor *visit,
                     void *context)
{
    struct dwarf_unit *unit = NULL;
    for (size_t number = 0; (unit = dwarf_unit_numbered(index, number)); number++) {
        Dwarf_Files *files = NULL;
        size_t count = 0;
        dwarf_getsrcfiles(&unit->root, &files, &count);
        for (size_t i = 0; i < count; i++) {
            const char *path = full_path(pool, unit, dwarf_filesrc(files, i, NULL, NULL));
            if (path && !visit(context, path))
                return false;
        }
    }
    return true;
}
