#include "model/wrappers.h"

#include "base/patterns.h"
#include "model/names.h"
#include "model/runtime_frames.h"
#include "model/unnamed_wrappers.h"

#include <ctype.h>

/* A wrapper may call this many unnamed helpers before it reaches malloc. */
enum { HELPER_DEPTH = 3, LONGEST_WORD = 63 };

/* A list that ends in null. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

__attribute__((always_inline)) static inline bool
any_word(const char *const *words, const char *text,
         bool (*matches)(const char *text, const char *word))
{
    for (; *words; words++)
        if (matches(text, *words))
            return true;
    return false;
}

static bool equals(const char *text, const char *word)
{
    return *text == *word && strcmp(text, word) == 0;
}

static bool contains(const char *text, const char *word)
{
    return strstr(text, word) != NULL;
}

static bool is_runtime(const char *name, const char *module, const char *file)
{
    static const char *const scopes[] = {
        "std::",     "__gnu_cxx::", "__gthread_",         "__glibcxx_",
        "__libcpp_", "__cxa_",      "boost::container::", "absl::container_internal::",
        "alloc::",   "core::",      "hashbrown::",        "__rust_",
        "__rdl_",    "__rg_",       "__rustc::",          "_cgo_",
        "_cgoexp_",  "x_cgo_",      "runtime.",           "crosscall",
        NULL};
    static const char *const libraries[] = {
        "libc.so",     "libc-2.",     "ld-linux",   "ld-2.",  "libpthread", "libdl.so",
        "libm.so",     "librt.so",    "libstdc++",  "libc++", "libgcc_s",   "libjemalloc",
        "libtcmalloc", "libmimalloc", "linux-vdso", NULL};
    return equals(name, "_start") || equals(name, KERNEL_NAME) || equals(name, STUBS_NAME) ||
           any_word(WORDS("._Cfunc_", "._C2func_", "._cgo_"), name, contains) ||
           any_word(scopes, name + (*name == '<'), text_starts_with) ||
           any_word(libraries, path_base_name(module), text_starts_with) ||
           (file && (strstr(file, "/include/c++/") || text_starts_with(file, "/rustc/")));
}

/* A function's own name and its class's, in lower case and with only letters left. */
struct plain_name {
    char scope[LONGEST_WORD + 1], own[LONGEST_WORD + 1];
};

static struct plain_name plain_name(const char *name)
{
    struct plain_name plain = {"", ""};
    char *bare = name_without_templates(name);
    size_t length = 0;
    for (const char *in = bare; *in; in++) {
        if (*in == ':' && length) {
            memcpy(plain.scope, plain.own, sizeof plain.scope);
            length = 0;
        } else if (isalpha((unsigned char)*in) && length < LONGEST_WORD) {
            plain.own[length++] = (char)tolower((unsigned char)*in);
        }
        plain.own[length] = '\0';
    }
    free(bare);
    return plain;
}

static bool is_lock_wrapper(const struct plain_name *name)
{
    static const char *const classes[] = {
        "mutex",    "mutexlock", "mutexlocker",       "mutexguard", "lockguard",  "scopedlock",
        "autolock", "rwlock",    "readlock",          "writelock",  "readlocker", "writelocker",
        "spinlock", "condvar",   "conditionvariable", NULL};
    static const char *const methods[] = {"lock",    "trylock", "unlock", "readlock",  "writelock",
                                          "acquire", "init",    "wait",   "timedwait", NULL};
    static const char *const functions[] = {
        "mutexlock",    "mutextrylock", "mutextimedlock", "mutexenter",
        "mutexacquire", "mutexinit",    "mutexnew",       "mutexcreate",
        "mutexalloc",   "lockmutex",    "rwlockrdlock",   "rwlockwrlock",
        "rwlockinit",   "condwait",     "condtimedwait",  NULL};
    if (any_word(classes, name->scope, text_ends_with))
        return equals(name->own, name->scope) || any_word(methods, name->own, text_starts_with);
    return any_word(functions, name->own, text_ends_with) &&
           !any_word(WORDS("test", "use", "do", "via", "bench"), name->own, text_starts_with);
}

static const char *const allocator_words[] = {
    "malloc",       "calloc", "realloc", "reallocarray", "zalloc", "memalign",
    "alignedalloc", "strdup", "strndup", "memdup",       NULL};

/* xmalloc, g_realloc, safe_strdup, malloc_or_die: but not grow_by_realloc. */
static bool is_allocator_around(const char *own, const char *word)
{
    static const char *const prefixes[] = {
        "",   "x",  "xn",  "xi",   "xz",      "z",    "ztry", "e",      "g",  "gtry",   "s",
        "ck", "my", "try", "safe", "checked", "must", "wrap", "sqlite", "av", "crypto", NULL};
    static const char *const suffixes[] = {"",      "n",       "array",   "usable",
                                           "ordie", "checked", "wrapper", NULL};
    const char *found = strstr(own, word);
    if (!found)
        return false;
    char prefix[LONGEST_WORD + 1];
    *(char *)mempcpy(prefix, own, (size_t)(found - own)) = '\0';
    return any_word(prefixes, prefix, equals) && any_word(suffixes, found + strlen(word), equals);
}

enum role function_role(const char *name, const char *module_path, const char *file)
{
    if (strstr(name, "operator new") || strstr(name, "operator delete"))
        return ROLE_PRIMITIVE;
    if (is_runtime(name, module_path, file))
        return ROLE_RUNTIME;
    if (strstr(name, "+0x"))
        return ROLE_CODE;
    const struct runtime_frame *known = runtime_frame_find(name);
    if (known && !(known->traits & FRAME_IS_CALLER))
        return ROLE_PRIMITIVE;
    struct plain_name plain = plain_name(name);
    bool names_allocator = any_word(allocator_words, plain.own, contains);
    if (is_lock_wrapper(&plain) ||
        (names_allocator && any_word(allocator_words, plain.own, is_allocator_around)))
        return ROLE_PRIMITIVE;
    if (names_allocator ||
        any_word(WORDS("alloc", "allocate", "allocatealigned"), plain.own, text_ends_with))
        return ROLE_CANDIDATE;
    return ROLE_CODE;
}

bool function_is_allocator(const char *name, const char *module_path)
{
    static const char *const calls[] = {"malloc",   "calloc", "realloc",        "reallocarray",
                                        "free",     "cfree",  "posix_memalign", "aligned_alloc",
                                        "memalign", "valloc", "pvalloc",        NULL};
    name += text_starts_with(name, "__libc_") ? strlen("__libc_") : 0;
    return any_word(calls, name, equals) || text_starts_with(name, "operator new") ||
           text_starts_with(name, "operator delete") ||
           any_word(WORDS("libjemalloc", "libtcmalloc", "libmimalloc"), path_base_name(module_path),
                    text_starts_with);
}

bool module_is_python(const char *path)
{
    return any_word(WORDS("python", "libpython"), path_base_name(path), text_starts_with) ||
           (contains(path, "/lib-dynload/") && contains(path, ".cpython-"));
}

bool module_is_node(const char *path)
{
    const char *name = path_base_name(path);
    return any_word(WORDS("node", "nodejs"), name, equals) || text_starts_with(name, "libnode.so");
}

bool module_is_jvm(const char *path)
{
    return any_word(WORDS("libjvm.so", "libjli.so", "libjava.so", "libjimage.so"),
                    path_base_name(path), equals);
}

bool module_is_interpreter(const char *path)
{
    return module_is_python(path) || module_is_node(path) || module_is_jvm(path);
}

static bool is_pythons_library(const char *file)
{
    return text_starts_with(file, "<frozen ") ||
           (any_word(WORDS("/lib/python3.", "/lib64/python3."), file, contains) &&
            !any_word(WORDS("/site-packages/", "/dist-packages/"), file, contains));
}

/* Besides functions, a perf map has its runtime's stubs, such as `Builtin:Abort` or `I2C adapters`.
 */
static enum role generated_role(const char *name, const char *file)
{
    if (file)
        return any_word(WORDS("node:", "internal/"), file, text_starts_with) ? ROLE_SCRIPT_LIBRARY
                                                                             : ROLE_SCRIPT;
    if (any_word(WORDS("java.", "javax.", "jdk.", "sun.", "com.sun."), name, text_starts_with))
        return ROLE_SCRIPT_LIBRARY;
    const char *colon = strchr(name, ':');
    bool is_stub = *name == '_' || strchr(name, ' ') || (colon && colon[1] != ':') ||
                   (!strchr(name, '.') &&
                    any_word(WORDS("Interpreter", "Blob", "blob", "Stub", "stub", "_call", "_Java"),
                             name, text_ends_with));
    return is_stub ? ROLE_RUNTIME : ROLE_SCRIPT;
}

enum role frame_role(const struct code_symbol *code, const struct source_frame *source)
{
    if (code->kind == CODE_PYTHON)
        return is_pythons_library(source->file) ? ROLE_SCRIPT_LIBRARY : ROLE_SCRIPT;
    if (code->kind == CODE_JIT)
        return generated_role(source->function, source->file);
    return function_role(source->function, code->module ? symbol_module_path(code->module) : "",
                         source->file);
}

static void confirm_candidates(struct profile *profile)
{
    enum role *roles = profile->index->roles.items;
    bool *is_candidate = xcalloc(profile->locations.count, sizeof *is_candidate), has_any = false;
    for (size_t i = 0; i < profile->locations.count; i++)
        has_any |= is_candidate[i] = roles[profile->locations.items[i].function] == ROLE_CANDIDATE;
    uint32_t *first_callers = xcalloc(profile->functions.count, sizeof *first_callers);
    const struct node *end = profile->nodes.items + profile->nodes.count;
    for (const struct node *node = profile->nodes.items + 1; has_any && node < end; node++) {
        if (!is_candidate[node->location])
            continue;
        uint32_t function = profile->locations.items[node->location].function;
        uint32_t caller = node_function_id(profile, node->parent);
        if (!first_callers[function] && caller != function)
            first_callers[function] = caller;
        else if (caller != first_callers[function] && caller != function)
            roles[function] = ROLE_PRIMITIVE;
    }
    free(first_callers);
    free(is_candidate);
    for (size_t i = 0; i < profile->functions.count; i++)
        profile->functions.items[i].wrapper =
            roles[i] != ROLE_CODE && roles[i] != ROLE_CANDIDATE && roles[i] != ROLE_SCRIPT;
}

static bool is_lost_end(const struct profile *profile, uint32_t function)
{
    return strcmp(profile->functions.items[function].name, UNKNOWN_CODE_NAME) == 0;
}

/* What the way from the root to a node has shown. */
union descent {
    struct {
        uint8_t
            helpers_left : 2; /* how many more unnamed frames count as part of a primitive above */
        bool declared : 1;    /* at or below an --alloc-fn */
        bool has_code : 1;    /* at or below a frame of the user's */
        bool in_interpreter : 1;
        bool in_script : 1,
            in_own_script : 1; /* at or below a script's frame; at or below one of the user's */
        bool is_site : 1;
    };
    uint8_t bits;
};

/* All that matters of a frame. */
struct frame_kind {
    uint8_t role;
    bool unnamed;
};

static struct frame_kind kind_of(const struct profile *profile, uint32_t function)
{
    return (struct frame_kind){(uint8_t)profile->index->roles.items[function],
                               profile->functions.items[function].unnamed};
}

static union descent descend(union descent descent, struct frame_kind kind)
{
    enum role role = kind.role;
    bool helper = descent.helpers_left && (role == ROLE_CANDIDATE || kind.unnamed);
    descent.declared |= role == ROLE_DECLARED;
    descent.helpers_left = helper ? descent.helpers_left - (role != ROLE_CANDIDATE) : 0;
    if (role == ROLE_PRIMITIVE)
        descent.helpers_left = HELPER_DEPTH;

    bool inside_wrapper = helper || descent.declared || role == ROLE_PRIMITIVE;
    bool is_beneath_code = role == ROLE_RUNTIME || role == ROLE_INTERPRETER;
    bool is_code =
        !inside_wrapper && (role == ROLE_SCRIPT           ? true
                            : role == ROLE_SCRIPT_LIBRARY ? !descent.in_own_script
                                                          : !is_beneath_code && !descent.in_script);
    descent.in_script |= role_is_script(role);
    descent.in_own_script |= role == ROLE_SCRIPT;
    /* Where the runtime acts alone, as before main, its own function is the best name. */
    descent.is_site = is_code || (!descent.has_code && !inside_wrapper &&
                                  !(descent.in_interpreter && role == ROLE_RUNTIME));
    descent.in_interpreter |= role == ROLE_INTERPRETER;
    descent.has_code |= is_code;
    return descent;
}

static union descent descend_from_root(const struct profile *profile, uint32_t node)
{
    uint32_t function = node_function_id(profile, node);
    union descent descent = descend((union descent){.bits = 0}, kind_of(profile, function));
    descent.is_site = true;
    descent.has_code &= !is_lost_end(profile, function);
    return descent;
}

void wrappers_find_sites(struct profile *profile)
{
    unnamed_wrappers_find(profile);
    confirm_candidates(profile);
    struct frame_kind *kinds = xcalloc(profile->locations.count, sizeof *kinds);
    for (size_t i = 0; i < profile->locations.count; i++)
        kinds[i] = kind_of(profile, profile->locations.items[i].function);
    /* A large tree takes the same few steps over and over. 0 stands for one not worked out yet. */
    union descent steps[UINT8_MAX + 1][ROLES][2];
    memset(steps, 0, sizeof steps);

    size_t count = profile->nodes.count;
    vec_extend_to(&profile->index->sites, count);
    uint32_t *sites = profile->index->sites.items;
    const struct node *nodes = profile->nodes.items;
    union descent *descents = xcalloc(count, sizeof *descents);
    for (uint32_t node = 1; node < count; node++) {
        uint32_t parent = nodes[node].parent;
        struct frame_kind kind = kinds[nodes[node].location];
        union descent *step = &steps[descents[parent].bits][kind.role][kind.unnamed];
        if (!step->bits)
            *step = descend(descents[parent], kind);
        union descent descent = parent ? *step : descend_from_root(profile, node);
        uint32_t outer_site = sites[parent];
        sites[node] = descent.is_site ? node : outer_site;
        descents[node] = descent;
    }
    free(descents);
    free(kinds);
}

uint32_t node_caller(const struct profile *profile, uint32_t node)
{
    const enum role *roles = profile->index->roles.items;
    uint32_t caller = node_parent(profile, node);
    if (!role_is_script(roles[node_function_id(profile, node)]))
        return caller;
    for (; caller; caller = node_parent(profile, caller)) {
        enum role role = roles[node_function_id(profile, caller)];
        if (role == ROLE_CODE ? *node_function(profile, caller)->module : role_is_script(role))
            break;
    }
    return caller;
}

bool stack_is_runtimes_own(const struct profile *profile, uint32_t node)
{
    static const char *const runtimes[] = {"libc.so",  "libc-2.", "libstdc++", "libc++",
                                           "libgcc_s", "libnss_", NULL};
    static const char *const keepers[] = {"_IO_file_doallocate",
                                          "_IO_doallocbuf",
                                          "_IO_wfile_doallocate",
                                          "_IO_wdoallocbuf",
                                          "setlocale",
                                          "tzset",
                                          "__tz",
                                          "localtime",
                                          "gmtime",
                                          "mktime",
                                          "timelocal",
                                          "ctime",
                                          "__cxa_atexit",
                                          "__cxa_thread_atexit",
                                          "on_exit",
                                          "__register_atfork",
                                          "pthread_create",
                                          "pthread_setspecific",
                                          "__nss_",
                                          "getpw",
                                          "getgr",
                                          "bindtextdomain",
                                          "bind_textdomain",
                                          "textdomain",
                                          "dcgettext",
                                          "__dcgettext",
                                          "setenv",
                                          "dlerror",
                                          "dlopen",
                                          "std::ios_base::sync_with_stdio",
                                          "std::ios_base::Init",
                                          NULL};
    for (; node; node = node_parent(profile, node)) {
        const struct function *function = node_function(profile, node);
        const char *module = path_base_name(function->module);
        if (any_word(WORDS("ld-linux", "ld-2."), module, text_starts_with))
            return true;
        if (!any_word(runtimes, module, text_starts_with))
            return false;
        if (any_word(keepers, function->name, text_starts_with))
            return true;
    }
    return false;
}
