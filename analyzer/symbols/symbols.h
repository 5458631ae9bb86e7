/* Names for a capture's addresses: from its stored symbols, else from binaries on disk that are
 * provably the ones recorded. All results last until symbols_close. Strings are interned, so equal
 * names are equal pointers; they may hold any bytes but NUL. */
#ifndef SYMBOLS_SYMBOLS_H
#define SYMBOLS_SYMBOLS_H

#include "trace/capture.h"
#include "trace/record.h"

struct symbols;
struct symbol_module;

enum code_kind { CODE_NATIVE, CODE_PYTHON, CODE_JIT };

#define GENERATED_CODE_NAME "[generated code]"
#define UNKNOWN_CODE_NAME "[unknown]"
#define KERNEL_NAME "[kernel]"
#define STUBS_NAME "[plt]"
#define UNSAMPLED_NAME "[not sampled]"

struct source_frame {
    const char *function; /* never null: "module+0xOFFSET" without a symbol */
    const char *file;     /* null if unknown */
    uint32_t line;        /* being executed in this function; 0 if unknown */
};

/* What one address stands for, outermost first: frames[0] is the real function, and each later one
 * is inlined into the one before. There is at least one. */
struct code_symbol {
    uint32_t index; /* dense across the capture, from 0: the same for the same binary and address */
    uint32_t count;
    bool named; /* false if frames[0] is module+offset or a pseudo frame */
    enum code_kind kind;
    struct symbol_module *module; /* null for a pseudo frame; a Python function's is its file */
    uint64_t address;
    uint64_t function_address; /* by the unwind tables; the same as `address` if they do not say */
    struct source_frame frames[];
};

struct data_symbol {
    const char *name; /* never null: "module+0xOFFSET", with offset and size 0, without a symbol */
    uint64_t offset, size;
};

/* Reads the stored symbols, if any. Null if they have a newer format or cannot be opened. */
struct symbols *symbols_open(struct capture *capture, struct error *error);
void symbols_close(struct symbols *symbols);

/* The same pointer for the same binary in every image. Cheap: it opens nothing. */
struct symbol_module *symbols_module(struct symbols *symbols, const struct module_record *record);
/* For a module of the events file, once the images have been read. The kernel names a file by its
 * real path, and the loader by the one that it was found under. */
struct symbol_module *symbols_sampled_module(struct symbols *symbols,
                                             const struct module_record *record);
const char *symbol_module_path(const struct symbol_module *module);

/* Where a frame is. Without a module, the address is an hl_pseudo_frame, which has a name in
 * brackets. */
struct code_place {
    struct symbol_module *module;
    uint64_t address;
};

/* Takes what the record says of the frame. `module` is the one that it names, or null. */
struct code_place symbols_frame(struct symbols *symbols, struct symbol_module *module,
                                const struct frame_record *frame);
const struct code_symbol *symbols_code(struct symbols *symbols, struct code_place place);
/* Whether any frame so far is Python's or a JIT compiler's. */
bool symbols_have_scripts(const struct symbols *symbols);
/* Visits the code of every frame so far. */
void symbols_each_code(struct symbols *symbols,
                       void (*visit)(void *context, const struct code_symbol *code), void *context);
/* The global variable around an address. The module may be null. */
const struct data_symbol *symbols_data(struct symbols *symbols, struct symbol_module *module,
                                       uint64_t address);

/* Returns false to stop. The name lasts only for the call. */
typedef bool name_visitor(void *context, const char *name);

/* Visits the name of every function, inlined ones too, in the modules seen so far, whether or not
 * it was ever on a stack. Names may repeat. Slow for large programs, so try the profile's own
 * functions first. Returns false if a module's functions could not be listed. */
bool symbols_each_function(struct symbols *symbols, name_visitor *visit, void *context);
/* The same for their source files. */
bool symbols_each_file(struct symbols *symbols, name_visitor *visit, void *context);

/* Sentences on binaries that were needed so far and could not be used, each with its cure. */
size_t symbols_limitations(const struct symbols *symbols, const char *const **sentences);

#endif
