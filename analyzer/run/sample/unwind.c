#include "run/sample/unwind.h"

#include "run/sample/frame_rules.h"

#include <signal.h>
#include <sys/param.h>

enum {
    WORD = sizeof(uint64_t),
    MOST_SAVED_WORDS = 10, /* between a function's locals and its return address */
    MOST_ALLOCA_WORDS = 8192,
};

enum call_match { NO_CALL, CALLS_ANOTHER, MAY_CALL_IT, CALLS_IT };

static enum call_match match_call(struct walk *walk, uint64_t return_address,
                                  struct code_spot function)
{
    struct code_spot place =
        address_space_find(walk->space, walk->memory, return_address - MACHINE_CALL_BYTES);
    const uint8_t *code =
        place.file ? code_file_bytes(place.file, place.address, MACHINE_CALL_BYTES) : NULL;
    int64_t distance = 0;
    enum call_kind kind = code ? machine_call_before(code, &distance) : CALL_NONE;
    if (kind != CALL_DIRECT)
        return kind == CALL_INDIRECT || place.kind == CODE_GENERATED ? MAY_CALL_IT : NO_CALL;
    uint64_t target = place.address + MACHINE_CALL_BYTES + (uint64_t)distance;
    if (place.file == function.file && target == function.address)
        return CALLS_IT;
    code = code_file_bytes(place.file, target, MACHINE_CALL_BYTES);
    return code && machine_is_stub(code) ? MAY_CALL_IT : CALLS_ANOTHER;
}

static bool find_return_address(struct walk *walk, struct code_spot function, uint64_t slot,
                                size_t words, enum call_match least)
{
    for (uint64_t word = 0; words-- && walk_word(walk, slot, &word); slot += WORD) {
        if (match_call(walk, machine_code_address(word), function) >= least) {
            registers_set(&walk->registers, MACHINE_FP, slot - WORD);
            return true;
        }
    }
    return false;
}

/* The kernel does not tell a blocked thread's frame pointer. The locals are passed over, since they
 * may hold the return addresses of calls that are long past. Then come, in turn: an ordinary
 * frame, one that alloca has grown, and one that a tail call entered. */
static bool guess_frame_pointer(struct walk *walk, struct code_spot function)
{
    uint64_t pc = function.address;
    function.address = code_file_function(function.file, pc);
    size_t length = MIN(pc - function.address + 1, MACHINE_PROLOGUE_BYTES);
    const uint8_t *prologue =
        function.address ? code_file_bytes(function.file, function.address, length) : NULL;
    if (!prologue)
        return false;
    uint64_t slot =
        walk->registers.values[MACHINE_SP] + machine_locals_bytes(prologue, length) + WORD;
    return find_return_address(walk, function, slot, MOST_SAVED_WORDS, MAY_CALL_IT) ||
           find_return_address(walk, function, slot, MOST_ALLOCA_WORDS, CALLS_IT) ||
           find_return_address(walk, function, slot, MOST_SAVED_WORDS, CALLS_ANOTHER);
}

static enum step step_by_frame_pointer(struct walk *walk)
{
    struct registers caller = {0};
    uint64_t frame = walk->registers.values[MACHINE_FP], outer = 0;
    if (!registers_know(&walk->registers, MACHINE_FP))
        return STEP_LOST;
    if (!frame)
        return STEP_OUTERMOST;
    if (frame < walk->registers.values[MACHINE_SP] || frame % WORD ||
        !walk_word(walk, frame, &outer) || !walk_word(walk, frame + WORD, &caller.pc))
        return STEP_LOST;
    registers_set(&caller, MACHINE_FP, outer);
    registers_set(&caller, MACHINE_SP, frame + 2 * (uint64_t)WORD);
    caller.pc = machine_code_address(caller.pc);
    walk->registers = caller;
    walk->is_sp_guessed = MACHINE_LINK >= 0;
    return STEP_CALLER;
}

static bool is_signal_return(struct walk *walk)
{
    if (!MACHINE_SIGNAL_RETURN_CODE)
        return false;
    const uint64_t wanted = MACHINE_SIGNAL_RETURN_CODE;
    struct code_spot place = address_space_find(walk->space, walk->memory, walk->registers.pc);
    const uint8_t *code = place.file ? code_file_bytes(place.file, place.address, WORD) : NULL;
    return code && memcmp(code, &wanted, WORD) == 0;
}

static enum step leave_signal_frame(struct walk *walk)
{
    union {
        mcontext_t context;
        uint64_t words[MACHINE_REGISTERS + 2]; /* with a fault's address, and the pc */
    } saved = {0};
    uint64_t start =
        walk->registers.values[MACHINE_SP] + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
    for (size_t i = 0; i < COUNT_OF(saved.words); i++)
        if (!walk_word(walk, start + i * WORD, &saved.words[i]))
            return STEP_LOST;
    walk->registers = machine_registers_from_signal(&saved.context);
    return STEP_INTERRUPTED;
}

static enum step step_to_caller(struct walk *walk, struct code_spot place)
{
    uint64_t sp = walk->registers.values[MACHINE_SP], pc = walk->registers.pc;
    if (is_signal_return(walk))
        return leave_signal_frame(walk);
    enum step step = frame_rules_step(walk, place);
    if (step == STEP_LOST && !registers_know(&walk->registers, MACHINE_FP) &&
        guess_frame_pointer(walk, place))
        step = frame_rules_step(walk, place);
    if (step == STEP_NO_RULES)
        step = step_by_frame_pointer(walk);
    bool is_stuck = walk->registers.values[MACHINE_SP] == sp && walk->registers.pc == pc;
    return step == STEP_CALLER && is_stuck ? STEP_LOST : step;
}

static void walk_up(struct walk *walk, struct native_stack *stack)
{
    size_t sure_count = 0;
    enum step step = STEP_INTERRUPTED;
    walk->registers = walk->snapshot->registers;
    for (stack->count = 0; step <= STEP_INTERRUPTED && stack->count < MOST_NATIVE_FRAMES;) {
        struct code_spot place = address_space_find(walk->space, walk->memory,
                                                    walk->registers.pc - (step == STEP_CALLER));
        walk->has_missed_code = place.kind == CODE_NONE;
        if (place.kind == CODE_NONE || place.kind == CODE_UNREADABLE)
            break;
        stack->frames[stack->count] =
            (struct native_frame){place, walk->registers.pc, walk->registers.values[MACHINE_SP],
                                  stack->count && step == STEP_INTERRUPTED};
        stack->count++;
        sure_count = walk->has_left_copy ? sure_count : stack->count;
        step = step_to_caller(walk, place);
    }
    stack->is_whole = step == STEP_OUTERMOST;
    /* The thread may have written over what lay past the copy. */
    if (!stack->is_whole && stack->count < MOST_NATIVE_FRAMES)
        stack->count = sure_count;
}

void unwind(struct walk walk, struct native_stack *stack)
{
    struct walk again = walk;
    address_space_refresh(walk.space, walk.memory, walk.snapshot->time_ns, false);
    walk_up(&walk, stack);
    if (walk.has_missed_code &&
        address_space_refresh(walk.space, walk.memory, walk.snapshot->time_ns, true))
        walk_up(&again, stack);
}
