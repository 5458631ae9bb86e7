#include "run/sample/frame_rules.h"

#include <dwarf.h>

enum { MOST_OPERANDS = 8 };

struct evaluation {
    struct walk *walk;
    uint64_t frame_address;
    uint64_t operands[MOST_OPERANDS];
    size_t count;
};

static bool push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->count == MOST_OPERANDS)
        return false;
    evaluation->operands[evaluation->count++] = value;
    return true;
}

static bool push_register(struct evaluation *evaluation, uint64_t number, uint64_t offset)
{
    const struct registers *registers = &evaluation->walk->registers;
    if (number == MACHINE_PC)
        return push(evaluation, registers->pc + offset);
    return registers_know(registers, number) &&
           push(evaluation, registers->values[number] + offset);
}

static bool combine(uint8_t operation, uint64_t *left, uint64_t right)
{
    switch (operation) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right % 64;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return operation == DW_OP_drop;
    }
}

/* These are the operations that compilers, linkers and hand-written assembly use in the tables. */
static bool apply(struct evaluation *evaluation, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(evaluation, op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(evaluation, op->number);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(evaluation, op->atom - DW_OP_breg0, op->number);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return push_register(evaluation, op->number, op->number2);
    if (op->atom == DW_OP_call_frame_cfa)
        return push(evaluation, evaluation->frame_address);
    if (!evaluation->count)
        return false;
    uint64_t *top = &evaluation->operands[evaluation->count - 1];
    if (op->atom == DW_OP_deref)
        return walk_word(evaluation->walk, *top, top);
    if (op->atom == DW_OP_plus_uconst)
        return combine(DW_OP_plus, top, op->number);
    return op->atom == DW_OP_stack_value ||
           (--evaluation->count && combine(op->atom, top - 1, *top));
}

static bool evaluate(struct walk *walk, uint64_t frame_address, const Dwarf_Op *ops, size_t count,
                     uint64_t *result)
{
    struct evaluation evaluation = {.walk = walk, .frame_address = frame_address};
    for (size_t i = 0; i < count; i++)
        if (!apply(&evaluation, &ops[i]))
            return false;
    *result = evaluation.count ? evaluation.operands[evaluation.count - 1] : 0;
    return evaluation.count;
}

enum recovery { RECOVERED, UNCHANGED, UNDEFINED, UNRECOVERABLE };

static enum recovery recover(struct walk *walk, Dwarf_Frame *rules, uint64_t frame_address,
                             int number, uint64_t *value)
{
    Dwarf_Op room[3], *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_register(rules, number, room, &ops, &count) != 0 || !count)
        return ops ? UNDEFINED : UNCHANGED;
    if (!evaluate(walk, frame_address, ops, count, value))
        return UNRECOVERABLE;
    if (ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx)
        return RECOVERED;
    /* In an epilogue, the rules still name the slots that have been popped. */
    if (*value < walk->registers.values[MACHINE_SP])
        return UNCHANGED;
    return walk_word(walk, *value, value) ? RECOVERED : UNRECOVERABLE;
}

/* The chain of records that led here goes on through this frame's, which shows where it lies. */
static bool correct_frame_address(struct walk *walk, Dwarf_Frame *rules, uint64_t *frame_address)
{
    Dwarf_Op room[3], *ops = NULL;
    size_t count = 0;
    uint64_t record = 0;
    if (dwarf_frame_register(rules, MACHINE_FP, room, &ops, &count) != 0 ||
        !evaluate(walk, *frame_address, ops, count, &record))
        return false;
    *frame_address += walk->registers.values[MACHINE_FP] - record;
    return true;
}

static enum step follow(struct walk *walk, Dwarf_Frame *rules)
{
    bool is_signal = false;
    int return_column = dwarf_frame_info(rules, NULL, NULL, &is_signal);
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    uint64_t frame_address = 0, value = 0;
    if (return_column < 0 || dwarf_frame_cfa(rules, &ops, &count) != 0 ||
        !evaluate(walk, 0, ops, count, &frame_address) ||
        (walk->is_sp_guessed && !correct_frame_address(walk, rules, &frame_address)))
        return STEP_LOST;
    struct registers caller = walk->registers;
    enum recovery return_address = recover(walk, rules, frame_address, return_column, &caller.pc);
    if (return_address == UNCHANGED && return_column == MACHINE_LINK) {
        if (!registers_know(&caller, (uint64_t)return_column))
            return STEP_LOST;
        caller.pc = caller.values[return_column];
    } else if (return_address != RECOVERED) {
        return return_address == UNRECOVERABLE ? STEP_LOST : STEP_OUTERMOST;
    }
    caller.pc = machine_code_address(caller.pc);
    registers_set(&caller, MACHINE_SP, frame_address);
    for (int number = 0; number < MACHINE_REGISTERS; number++) {
        enum recovery recovery = recover(walk, rules, frame_address, number, &value);
        if (recovery == RECOVERED)
            registers_set(&caller, (unsigned)number, value);
        else if (recovery == UNRECOVERABLE)
            caller.known &= ~(1U << number);
    }
    if (return_column == MACHINE_LINK)
        caller.known &= ~(1U << return_column);
    walk->registers = caller;
    walk->is_sp_guessed = false;
    return !caller.pc ? STEP_OUTERMOST : is_signal ? STEP_INTERRUPTED : STEP_CALLER;
}

enum step frame_rules_step(struct walk *walk, struct code_spot place)
{
    Dwarf_Frame *rules = NULL;
    if (!place.file || !place.file->tables ||
        dwarf_cfi_addrframe(place.file->tables, place.address, &rules) != 0)
        return STEP_NO_RULES;
    enum step step = follow(walk, rules);
    free(rules);
    return step;
}
