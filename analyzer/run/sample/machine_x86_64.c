#include "run/sample/machine.h"

#include <string.h>

enum { RCX = 2, ALL_KNOWN = (1 << MACHINE_REGISTERS) - 1 };

struct registers machine_registers_from_perf(const uint64_t *values)
{
    enum { PERF_PLACE_OF_IP = 8 };
    static const uint8_t places[MACHINE_REGISTERS] = {0, 3,  2,  1,  4,  5,  6,  7,
                                                      9, 10, 11, 12, 13, 14, 15, 16};
    struct registers registers = {.pc = values[PERF_PLACE_OF_IP], .known = ALL_KNOWN};
    for (size_t i = 0; i < MACHINE_REGISTERS; i++)
        registers.values[i] = values[places[i]];
    return registers;
}

struct registers machine_registers_from_signal(const mcontext_t *context)
{
    static const uint8_t places[MACHINE_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    struct registers registers = {.pc = (uint64_t)context->gregs[REG_RIP], .known = ALL_KNOWN};
    for (size_t i = 0; i < MACHINE_REGISTERS; i++)
        registers.values[i] = (uint64_t)context->gregs[places[i]];
    return registers;
}

uint64_t machine_code_address(uint64_t return_address)
{
    return return_address;
}

/* The instruction leaves its return address there. A call that is to be restarted has been backed
 * up to. */
bool machine_left_system_call(const struct registers *registers, const uint8_t *around)
{
    (void)around;
    return registers->values[RCX] == registers->pc || registers->values[RCX] == registers->pc + 2;
}

static int32_t read_int32(const uint8_t *bytes)
{
    int32_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* Of an instruction of one opcode byte and this operand. */
static size_t instruction_bytes(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    bool has_sib = mode != 3 && base == 4;
    bool is_absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

enum call_kind machine_call_before(const uint8_t code[MACHINE_CALL_BYTES], int64_t *distance)
{
    const uint8_t *end = code + MACHINE_CALL_BYTES;
    if (end[-5] == 0xe8) {
        *distance = read_int32(end - 4);
        return CALL_DIRECT;
    }
    for (const uint8_t *at = end - 2; at > code; at--)
        if (at[0] == 0xff && (at[1] >> 3 & 7) == 2 &&
            at + instruction_bytes(at[1], at + 2 < end ? at[2] : 0) == end)
            return CALL_INDIRECT;
    return CALL_NONE;
}

bool machine_is_stub(const uint8_t code[MACHINE_CALL_BYTES])
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa}, bnd = 0xf2;
    code += memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
    code += *code == bnd;
    return code[0] == 0xff && code[1] == 0x25;
}

uint64_t machine_locals_bytes(const uint8_t *code, size_t length)
{
    for (const uint8_t *at = code; at + 7 <= code + length; at++) {
        if (memcmp(at, "\x48\x83\xec", 3) == 0) /* sub $BYTE, %rsp */
            return at[3];
        if (memcmp(at, "\x48\x83\xc4\x80", 4) == 0) /* add $-128, %rsp */
            return 128;
        if (memcmp(at, "\x48\x81\xec", 3) == 0) /* sub $WORD, %rsp */
            return (uint32_t)read_int32(at + 3);
    }
    return 0;
}
