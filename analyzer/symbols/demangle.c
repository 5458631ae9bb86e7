#include "symbols/demangle.h"

#include "base/text.h"
#include "heaplock/format/trace.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

/* Not every dot starts one: Go's names, and clang's for static locals, have dots of their own. */
static bool is_compiler_suffix(const char *suffix)
{
    static const char *const words[] = {
        "cold",    "constprop", "isra",    "part",        "lto_priv",   "localalias",
        "clone",   "llvm",      "__uniq",  "specialized", "_omp_fn",    "resolver",
        "default", "cfi",       "__part",  "argprom",     "_omp_cpyfn", "ifunc",
        "avx",     "avx2",      "avx512f", "sse4_2",
    };
    size_t length = strcspn(suffix, ".");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == length && memcmp(words[i], suffix, length) == 0)
            return true;
    return length && strspn(suffix, "0123456789") == length;
}

static void cut_suffixes(char *name)
{
    for (char *dot = name; *dot && (dot = strchr(dot + 1, '.'));) {
        if (is_compiler_suffix(dot + 1)) {
            *dot = '\0';
            return;
        }
    }
}

/* If `open` starts the parameters of a function that encloses a local name, as in
 * `f(int) const::{lambda()#1}`, returns the `::` after them. */
static const char *skip_enclosing_parameters(const char *open)
{
    const char *at = open;
    for (size_t depth = 0; *at && (depth += (*at == '(') - (*at == ')'));)
        at++;
    if (!*at++)
        return NULL;
    if (text_starts_with(at, " const"))
        at += strlen(" const");
    at += strspn(at, " &");
    return text_starts_with(at, "::") ? at : NULL;
}

static bool may_end_function_name(const char *name, const char *end)
{
    const size_t length = strlen("operator");
    if ((size_t)(end - name) >= length && memcmp(end - length, "operator", length) == 0)
        return false;
    return end > name && !strchr(" :<(,", end[-1]);
}

static void tidy_cpp_name(char *name)
{
    char *out = name;
    for (const char *in = name, *after = NULL; *in;) {
        if (*in == '[' && text_starts_with(in, "[abi:") && (after = strchr(in, ']')))
            in = after + 1;
        else if (*in == '(' && may_end_function_name(name, out) &&
                 (after = skip_enclosing_parameters(in)))
            in = after;
        else
            *out++ = *in++;
    }
    *out = '\0';
}

/* Rust's older scheme is also valid C++, so it is tried first. */
static char *demangle_plain(const char *symbol)
{
    if (symbol[0] != '_')
        return NULL;
    char *name = rust_demangle(symbol, DMGL_NO_OPTS);
    if (!name && (name = cplus_demangle_v3(symbol, DMGL_ANSI)))
        tidy_cpp_name(name);
    return name;
}

char *demangle(const char *symbol)
{
    char *plain = xstrndup(symbol, strcspn(symbol, "@"));
    cut_suffixes(plain);
    char *name = demangle_plain(plain);
    if (!name)
        return plain;
    free(plain);
    if (strlen(name) <= HL_MAX_TEXT_BYTES)
        return name;
    /* Cutting it would lose the end, which is the function's own name. */
    char *shorter = name_without_templates(name);
    free(name);
    return shorter;
}
