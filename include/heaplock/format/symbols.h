/* The symbols file: a trace file of kind HL_FILE_SYMBOLS that ends in an END chunk. Strings count
 * from 1 in order of definition, 0 means none, and a definition precedes its use. */
#ifndef HEAPLOCK_FORMAT_SYMBOLS_H
#define HEAPLOCK_FORMAT_SYMBOLS_H

enum hl_symbols_tag {
    /* Defines a string: text */
    HL_SYMBOLS_STRING = 64,
    /* The fields of HL_RECORD_MODULE, then an hl_symbol_detail; text that says why its DWARF was of
     * no use. The records below belong to it. */
    HL_SYMBOLS_MODULE = 65,
    /* signed change from the module's last code address (at first 0), number of frames, then for
     * each, outermost first: function string, file string, line. Only the first may lack a name. */
    HL_SYMBOLS_CODE = 66,
    /* address, string naming the variable around it, offset within that, its size */
    HL_SYMBOLS_DATA = 67,
    /* text: one of the module's functions, whether or not it was on a stack */
    HL_SYMBOLS_FUNCTION = 68,
    /* No fields: the FUNCTION records so far list all of the module's functions. */
    HL_SYMBOLS_ALL_FUNCTIONS = 69,
    /* text: one of its source files, apart from the system's headers. Not in version 1. */
    HL_SYMBOLS_SOURCE_FILE = 70,
};

/* What a module's names were taken from, from least to most. */
enum hl_symbol_detail {
    HL_DETAIL_NONE = 0,
    HL_DETAIL_EXPORTS = 1,   /* the dynamic symbol table */
    HL_DETAIL_FUNCTIONS = 2, /* the full symbol table */
    HL_DETAIL_LINES = 3,     /* DWARF, with inlined functions */
};

#endif
