#include "model/survey/function_names.h"

#include "base/id_map.h"
#include "model/wrappers.h"
#include "symbols/demangle.h"
#include "symbols/string_pool.h"

/* Who has the better right to a name, first. */
enum right { RIGHT_OF_NATIVE_CODE, RIGHT_OF_SCRIPT, RIGHT_OF_LIBRARY, RIGHT_OF_RUNTIME };

struct claim {
    const char *name, *path; /* a script's file, or a module */
    uint64_t key;
    enum right right;
};

struct function_names {
    struct symbols *symbols;
    struct string_pool strings;
    struct id_map programs, renamed; /* by module and by claim, to places in `texts` plus one */
    text_list texts;
};

struct claims {
    VEC(struct claim) all;
    struct id_map known, script_names;
};

struct function_names *function_names_create(struct symbols *symbols)
{
    struct function_names *names = xcalloc(1, sizeof *names);
    names->symbols = symbols;
    return names;
}

void function_names_free(struct function_names *names)
{
    if (!names)
        return;
    pool_free(&names->strings);
    id_map_free(&names->programs);
    id_map_free(&names->renamed);
    vec_free(&names->texts);
    free(names);
}

/* Returns the key's text, which is `text` unless it had one. */
static const char **text_for(struct function_names *names, struct id_map *map, uint64_t key,
                             const char *text)
{
    uint32_t id = id_map_intern(map, key, (uint32_t)names->texts.count + 1);
    if (id > names->texts.count)
        vec_push(&names->texts, text);
    return &names->texts.items[id - 1];
}

/* A binary that was run by several names, as BusyBox is, goes by its file's. */
void function_names_note_program(struct function_names *names, const struct symbol_module *module,
                                 const char *run_as)
{
    const char **known = text_for(names, &names->programs, (uintptr_t)module, run_as);
    if (strcmp(*known, run_as) != 0)
        *known = path_base_name(symbol_module_path(module));
}

const char *function_names_module(const struct function_names *names,
                                  const struct symbol_module *module)
{
    uint32_t id = id_map_find(&names->programs, (uintptr_t)module);
    return !module ? ""
           : id    ? names->texts.items[id - 1]
                   : path_base_name(symbol_module_path(module));
}

static bool is_in_script_file(const struct code_symbol *code, const struct source_frame *source)
{
    return code->kind != CODE_NATIVE && source->file;
}

static uint64_t claim_key(const struct code_symbol *code, const struct source_frame *source)
{
    return id_pair(pool_index(source->function),
                   is_in_script_file(code, source) ? pool_index(source->file) + 1 : 0);
}

static void add_claim(struct claims *claims, struct claim claim)
{
    if (id_map_intern(&claims->known, claim.key, (uint32_t)claims->all.count + 1) >
        claims->all.count)
        vec_push(&claims->all, claim);
}

static void claim_for_script(void *context, const struct code_symbol *code)
{
    struct claims *claims = context;
    const struct source_frame *source = code->frames;
    if (!is_in_script_file(code, source))
        return;
    bool is_library = frame_role(code, source) != ROLE_SCRIPT ||
                      strstr(source->file, "-packages/") || strstr(source->file, "/node_modules/");
    id_map_intern(&claims->script_names, pool_index(source->function), 1);
    add_claim(claims, (struct claim){source->function, source->file, claim_key(code, source),
                                     is_library ? RIGHT_OF_LIBRARY : RIGHT_OF_SCRIPT});
}

static bool is_runtimes(const struct code_symbol *code, const struct source_frame *source)
{
    return !code->module || module_is_interpreter(symbol_module_path(code->module)) ||
           frame_role(code, source) == ROLE_RUNTIME;
}

static void claim_for_other_code(void *context, const struct code_symbol *code)
{
    struct claims *claims = context;
    for (const struct source_frame *source = code->frames; source < code->frames + code->count;
         source++)
        if (code->module && !is_in_script_file(code, source) &&
            id_map_find(&claims->script_names, pool_index(source->function)))
            add_claim(claims, (struct claim){source->function, symbol_module_path(code->module),
                                             claim_key(code, source),
                                             is_runtimes(code, source) ? RIGHT_OF_RUNTIME
                                                                       : RIGHT_OF_NATIVE_CODE});
}

static int compare_claims(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    return strcmp(a->name, b->name) ?: (int)a->right - (int)b->right;
}

/* The same tail with one more folder, or else the whole path. */
static const char *longer_tail(const char *path, const char *tail)
{
    const char *slash = tail > path + 1 ? memrchr(path, '/', (size_t)(tail - 1 - path)) : NULL;
    return slash ? slash + 1 : path;
}

/* The shortest end of its path that no rival's has. */
static const char *telling_tail(const struct claim *claim, const struct claim *first,
                                const struct claim *end)
{
    const char *tail = path_base_name(claim->path);
    if (strcmp(tail, "__init__.py") == 0)
        tail = longer_tail(claim->path, tail);
    for (const struct claim *rival = first; rival < end; rival++)
        while (rival != claim && tail > claim->path && text_ends_with(rival->path, tail - 1))
            tail = longer_tail(claim->path, tail);
    return tail;
}

static void settle_rivals(struct function_names *names, const struct claim *first,
                          const struct claim *end)
{
    bool has_winner = end - first == 1 || first[0].right < first[1].right;
    for (const struct claim *claim = first + has_winner; claim < end; claim++)
        text_for(names, &names->renamed, claim->key,
                 pool_take(&names->strings,
                           xasprintf("%s (%s)", claim->name, telling_tail(claim, first, end))));
}

void function_names_settle(struct function_names *names)
{
    if (!symbols_have_scripts(names->symbols))
        return;
    struct claims claims = {0};
    symbols_each_code(names->symbols, claim_for_script, &claims);
    symbols_each_code(names->symbols, claim_for_other_code, &claims);
    vec_sort(&claims.all, compare_claims);
    for (size_t first = 0, end = 0; first < claims.all.count; first = end) {
        while (end < claims.all.count && claims.all.items[end].name == claims.all.items[first].name)
            end++;
        settle_rivals(names, claims.all.items + first, claims.all.items + end);
    }
    vec_free(&claims.all);
    id_map_free(&claims.known);
    id_map_free(&claims.script_names);
}

struct function_name function_names_of(struct function_names *names, const struct code_symbol *code,
                                       const struct source_frame *source)
{
    uint32_t renamed = id_map_find(&names->renamed, claim_key(code, source));
    /* Whether it has rivals depends on the run, so it can always be given with its file. */
    if (renamed || is_in_script_file(code, source))
        return (struct function_name){
            renamed ? names->texts.items[renamed - 1] : source->function,
            is_in_script_file(code, source)
                ? pool_take(&names->strings,
                            xasprintf("%s (%s)", source->function, path_base_name(source->file)))
                : NULL};
    const char *module = function_names_module(names, code->module);
    if (!code->named && text_starts_with(module, "linux-vdso"))
        return (struct function_name){"[vdso]", source->function};
    char *shown = source == code->frames && !code->named && *module
                      ? text_with_offset(module, code->function_address)
                      : demangle_fortran(source->function);
    return shown ? (struct function_name){pool_take(&names->strings, shown), source->function}
                 : (struct function_name){.shown = source->function};
}
