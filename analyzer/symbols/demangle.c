#include "symbols/demangle.h"

#include "base/patterns.h"
#include "base/text.h"
#include "heaplock/format/trace.h"

#include <ctype.h>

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

/* The parts of a nested name each follow their length, and may have dots in them: Rust's older
 * scheme writes `core::clone` as `core..clone`. Returns the last character of the last part. */
static char *skip_nested_names(char *name)
{
    if (!text_starts_with(name, "_ZN"))
        return name;
    char *at = name + strlen("_ZN");
    while (isdigit((unsigned char)*at)) {
        size_t length = strtoul(at, &at, 10);
        at += strnlen(at, length);
    }
    return at - 1;
}

static void cut_suffixes(char *name)
{
    for (char *dot = skip_nested_names(name); *dot && (dot = strchr(dot + 1, '.'));) {
        if (dot[-1] != '.' && is_compiler_suffix(dot + 1)) {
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

static char *put_utf8(char *out, unsigned long code)
{
    static const unsigned char first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(first_bits[following] | code >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return out;
}

/* The character that `*in` escapes, which is then passed over; else 0. */
static unsigned long take_rust_escape(const char **in)
{
    static const struct {
        const char *text;
        unsigned char character;
    } escapes[] = {{"$SP$", '@'}, {"$BP$", '*'}, {"$RF$", '&'}, {"$LT$", '<'},
                   {"$GT$", '>'}, {"$LP$", '('}, {"$RP$", ')'}, {"$C$", ','}};
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        if (text_starts_with(*in, escapes[i].text)) {
            *in += strlen(escapes[i].text);
            return escapes[i].character;
        }
    }
    if (!text_starts_with(*in, "$u"))
        return 0;
    const char *digits = *in + strlen("$u"), *end = digits + strspn(digits, "0123456789abcdef");
    unsigned long code = strtoul(digits, NULL, 16);
    if (*end != '$' || code < ' ' || code > 0x10ffff)
        return 0;
    *in = end + 1;
    return code;
}

/* libiberty gives up at a character beyond ASCII, and leaves the rest of that part as it was. */
static void decode_rust_escapes(char *name)
{
    char *out = strchrnul(name, '$');
    for (const char *in = out; *in;) {
        unsigned long code = take_rust_escape(&in);
        if (code) {
            out = put_utf8(out, code);
        } else if (text_starts_with(in, "..")) {
            out = mempcpy(out, "::", 2);
            in += 2;
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
}

/* Rust's older scheme is also valid C++, so it is tried first. */
static char *demangle_plain(const char *symbol)
{
    if (symbol[0] != '_')
        return NULL;
    char *name = rust_demangle(symbol, DMGL_NO_OPTS);
    if (name && symbol[1] == 'Z')
        decode_rust_escapes(name);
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

char *demangle_fortran(const char *symbol)
{
    const char *module = symbol + strlen("__");
    const char *mark = text_starts_with(symbol, "__") ? strstr(module, "_MOD_") : NULL;
    if (!mark || !mark[strlen("_MOD_")] ||
        strspn(module, "abcdefghijklmnopqrstuvwxyz0123456789_.") != (size_t)(mark + 1 - module))
        return NULL;
    return xasprintf("%.*s::%s", (int)(mark - module), module, mark + strlen("_MOD_"));
}
