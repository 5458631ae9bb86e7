#include "run/sample/machine.h"

#include <string.h>

struct registers machine_registers_from_perf(const uint64_t *values)
{
    struct registers registers = {.pc = values[MACHINE_PC], .known = UINT32_MAX};
    memcpy(registers.values, values, sizeof registers.values);
    return registers;
}

struct registers machine_registers_from_signal(const mcontext_t *context)
{
    struct registers registers = {.pc = context->pc, .known = UINT32_MAX};
    memcpy(registers.values, context->regs, sizeof context->regs);
    registers.values[MACHINE_SP] = context->sp;
    return registers;
}

uint64_t machine_code_address(uint64_t return_address)
{
    register uint64_t link __asm__("x30") = return_address;
    __asm__("hint #7" : "+r"(link)); /* xpaclri, which a CPU that cannot sign passes over */
    return link;
}

static uint32_t instruction_at(const uint8_t *code, size_t index)
{
    uint32_t instruction = 0;
    memcpy(&instruction, code + index * sizeof instruction, sizeof instruction);
    return instruction;
}

/* No register shows it. A call that is to be restarted has been backed up to. */
bool machine_left_system_call(const struct registers *registers, const uint8_t *around)
{
    (void)registers;
    const uint32_t svc = 0xd4000001;
    return around && (instruction_at(around, 0) == svc || instruction_at(around, 1) == svc);
}

enum call_kind machine_call_before(const uint8_t code[MACHINE_CALL_BYTES], int64_t *distance)
{
    uint32_t last = instruction_at(code, 1);
    if (last >> 26 == 0x25) { /* bl */
        *distance = (int32_t)(last << 6) / 16 - (int64_t)sizeof last;
        return CALL_DIRECT;
    }
    return (last & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE; /* blr, signed or not */
}

bool machine_is_stub(const uint8_t code[MACHINE_CALL_BYTES])
{
    const uint32_t bti_c = 0xd503245f, adrp_x16 = 0x90000010;
    return (instruction_at(code, instruction_at(code, 0) == bti_c) & 0x9f00001f) == adrp_x16;
}

/* Those that lie below its record, which is made before them. */
uint64_t machine_locals_bytes(const uint8_t *code, size_t length)
{
    uint64_t bytes = 0;
    bool has_record = false;
    for (size_t i = 0; i < length / sizeof(uint32_t); i++) {
        uint32_t instruction = instruction_at(code, i);
        has_record |= (instruction & 0xffc003ff) == 0x910003fd;     /* add x29, sp, #N */
        if (has_record && (instruction & 0xff8003ff) == 0xd10003ff) /* sub sp, sp, #N */
            bytes += (uint64_t)(instruction >> 10 & 0xfff) << (instruction >> 22 & 1) * 12;
    }
    return bytes;
}
