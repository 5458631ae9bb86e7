/* libunwind steps once through a made-up process, in which each register holds a tag and each word
 * of stack holds its own address, tagged again. The caller's registers then spell out the rule.
 * A private address space also keeps libunwind from its pipe, its cache and dl_iterate_phdr. */
#include "unwind/learn.h"

#include "sys/kernel.h"
#include "unwind/libunwind.h"
#include "unwind/signing.h"

#include <string.h>

enum tag { TAG_NONE, TAG_SP, TAG_BP, TAG_LINK, TAG_OTHER, TAG_LOADED };
enum { TAG_SHIFT = 56, WORD = sizeof(unw_word_t) };

/* The only layout of .eh_frame_hdr that linkers write. */
struct frame_index {
    uint8_t version, frames_encoding, count_encoding, table_encoding;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, description;
    } table[];
};

struct question {
    uintptr_t address;
    const struct frame_index *index;
    const uint8_t *description; /* the one that the index gives for the address */
    bool has_table;
};

static struct libunwind libunwind;
static unw_addr_space_t space;

static unw_word_t tagged(unsigned tag)
{
    return (unw_word_t)tag << TAG_SHIFT | UINT64_C(1) << (TAG_SHIFT - 1);
}

static unw_word_t loaded_from(unw_word_t address)
{
    return address + ((unw_word_t)TAG_LOADED << TAG_SHIFT);
}

static int read_memory(unw_addr_space_t unused, unw_word_t address, unw_word_t *value, int write,
                       void *argument)
{
    (void)unused;
    const struct question *question = argument;
    if (write || address < LEAST_PAGE_BYTES)
        return -UNW_EINVAL;
    if (address >> TAG_SHIFT)
        *value = loaded_from(address);
    else if (ARCH_SIGNS_RETURNS && question->description)
        *value = signing_hide(question->description, (const uint64_t *)address);
    else
        *value = *(const unw_word_t *)address;
    return 0;
}

static int read_register(unw_addr_space_t unused, unw_regnum_t number, unw_word_t *value, int write,
                         void *question)
{
    (void)unused;
    *value = number == ARCH_UNW_IP     ? ((struct question *)question)->address
             : number == ARCH_UNW_SP   ? tagged(TAG_SP)
             : number == ARCH_UNW_BP   ? tagged(TAG_BP)
             : number == ARCH_UNW_LINK ? tagged(TAG_LINK)
                                       : tagged(TAG_OTHER);
    return write ? -UNW_EREADONLYREG : 0;
}

static size_t find_entry(const struct frame_index *index, uintptr_t address)
{
    size_t first = 0;
    for (size_t count = index->count; count > 1; count -= count / 2)
        if (index->table[first + count / 2].start <= (intptr_t)(address - (uintptr_t)index))
            first += count / 2;
    return first;
}

/* libunwind reads a table a byte at a time, so it is given only the entry that matters. */
static int find_procedure(unw_addr_space_t from, unw_word_t address, unw_proc_info_t *info,
                          int needs_rules, void *argument)
{
    struct question *question = argument;
    const struct frame_index *index = question->index;
    size_t first = find_entry(index, address);
    question->description = (const uint8_t *)index + index->table[first].description;
    unw_dyn_info_t table = {.end_ip = UINTPTR_MAX,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {.segbase = (uintptr_t)index,
                                      .table_len = 1,
                                      .table_data = (uintptr_t)&index->table[first]}};
    int result = libunwind.search_table(from, address, &table, info, needs_rules, question);
    question->has_table = result >= 0;
    return result >= 0 ? result : -UNW_EINVAL; /* UNW_ENOINFO would set it guessing */
}

static void release_procedure(unw_addr_space_t unused, unw_proc_info_t *info, void *question)
{
    (void)unused;
    (void)info;
    (void)question;
}

static int find_dynamic_list(unw_addr_space_t unused, unw_word_t *list, void *question)
{
    (void)unused;
    (void)question;
    *list = 0;
    return -UNW_ENOINFO;
}

void learn_init(void)
{
    static unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                        .put_unwind_info = release_procedure,
                                        .get_dyn_info_list_addr = find_dynamic_list,
                                        .access_mem = read_memory,
                                        .access_reg = read_register};
    space = libunwind_load(&libunwind) ? libunwind.create_space(&accessors, 0) : NULL;
    if (space)
        libunwind.set_caching_policy(space, UNW_CACHE_NONE);
}

static bool is_words(unw_word_t bytes, unsigned bits)
{
    return bytes % WORD == 0 && bytes / WORD >> bits == 0;
}

/* How many words below `sp` a register was loaded from; 0 if it still has its own tag. */
static uint64_t saved_at(unw_word_t value, unsigned own_tag, unw_word_t sp)
{
    int64_t bytes = value == tagged(own_tag) ? 0 : (int64_t)(loaded_from(sp) - value);
    return bytes % WORD ? INT64_MAX : (uint64_t)(bytes / WORD);
}

static uint64_t rule_from_registers(unw_word_t ip, unw_word_t sp, unw_word_t bp)
{
    unw_word_t context = tagged(TAG_SP) + ARCH_SIGNAL_CONTEXT;
    if (sp == loaded_from(context + ARCH_SIGNAL_SP) && ip == loaded_from(context + ARCH_SIGNAL_IP))
        return rule_make(RULE_SIGNAL, 0, 0);
    struct arch_saves saves = {saved_at(ip, TAG_LINK, sp), saved_at(bp, TAG_BP, sp)};

    unw_word_t below_bp = loaded_from(tagged(TAG_BP)) - sp;
    if (is_words(below_bp, RULE_OFFSET_BITS) && bp == loaded_from(tagged(TAG_BP)) && saves.ip == 1)
        return rule_make(RULE_REALIGNED, below_bp / WORD, 0);

    bool from_sp = sp >> TAG_SHIFT == TAG_SP;
    unw_word_t offset = sp - tagged(from_sp ? TAG_SP : TAG_BP);
    uint64_t packed = 0;
    if (!is_words(offset, RULE_OFFSET_BITS) || !arch_pack_saves(saves, offset / WORD, &packed))
        return rule_make(RULE_UNSUPPORTED, 0, 0);
    return rule_make(from_sp ? RULE_FROM_SP : RULE_FROM_BP, offset / WORD, packed);
}

static uint64_t step_once(struct question *question)
{
    unw_cursor_t cursor;
    unw_word_t ip = 0, sp = 0, bp = 0;
    int result = libunwind.init_remote(&cursor, space, question);
    if (result == 0)
        result = libunwind.step(&cursor);
    if (!question->has_table)
        return rule_make(RULE_NO_TABLE, 0, 0);
    if (result == 0)
        return rule_make(RULE_OUTERMOST, 0, 0);
    if (result < 0 || libunwind.get_register(&cursor, UNW_REG_IP, &ip) ||
        libunwind.get_register(&cursor, ARCH_UNW_SP, &sp) ||
        libunwind.get_register(&cursor, ARCH_UNW_BP, &bp))
        return rule_make(RULE_UNSUPPORTED, 0, 0);
    return rule_from_registers(ip, sp, bp);
}

bool learn_is_signal_return(uintptr_t address)
{
    uint64_t code = 0;
    if (!ARCH_SIGNAL_RETURN_CODE || !address_is_readable(address + 1))
        return false;
    memcpy(&code, (const void *)(address + 1), sizeof code);
    return code == ARCH_SIGNAL_RETURN_CODE;
}

uint64_t learn_rule(uintptr_t address, const void *index)
{
    if (learn_is_signal_return(address))
        return rule_make(RULE_SIGNAL, 0, 0);
    struct question question = {.address = address, .index = index};
    const struct frame_index *header = index;
    if (!space || !header || header->version != 1 || header->frames_encoding != 0x1b ||
        header->count_encoding != 0x03 || header->table_encoding != 0x3b || !header->count)
        return rule_make(RULE_NO_TABLE, 0, 0);
    return step_once(&question);
}

uintptr_t learn_function_start(uintptr_t address, const void *index)
{
    const struct frame_index *header = index;
    return (uintptr_t)index + header->table[find_entry(header, address)].start;
}
