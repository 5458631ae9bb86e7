/* Rebuilds each process's phases and pauses. */
#include "model/survey/steps.h"

uint32_t phases_intern(struct survey *survey, const char *name)
{
    if (!*name)
        return 0;
    uint32_t phase =
        id_map_intern(&survey->phase_ids, pool_index(name), (uint32_t)survey->phases.count);
    if (phase == survey->phases.count)
        vec_push(&survey->phases, name);
    return phase;
}

/* A process that stays idle never acts on a command, yet is just as much marked or paused. */
static void add_commands(struct survey *survey, const struct process *process, turn_list *turns)
{
    vec_each (given, &survey->commands) {
        if (given->time_ns < process->start_ns || given->time_ns > process->end_ns)
            continue;
        struct turn turn = {.time_ns = given->time_ns,
                            .kind = given->command == HL_COMMAND_START ? TURN_START : TURN_STOP};
        if (given->command == HL_COMMAND_MARK) {
            turn.kind = TURN_MARK;
            turn.phase = phases_intern(survey, given->name);
        } else if (given->command != HL_COMMAND_START && given->command != HL_COMMAND_STOP) {
            continue;
        }
        vec_push(turns, turn);
    }
}

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns > b->time_ns ? 1 : -1;
    return (a->order > b->order) - (a->order < b->order);
}

static void apply_turn(struct stretch *stretch, const struct turn *turn)
{
    if (turn->kind == TURN_MARK)
        stretch->phase = turn->phase;
    else if (turn->kind == TURN_FAIL)
        stretch->failed = true;
    else
        stretch->recording = turn->kind == TURN_START;
}

void phases_lay_out(struct survey *survey, struct surveyed_image *image, turn_list *turns)
{
    add_commands(survey, &image->process, turns);
    for (uint32_t i = 0; i < turns->count; i++)
        turns->items[i].order = i;
    vec_sort(turns, compare_turns);

    struct stretch open = {.start_ns = image->process.start_ns, .recording = true};
    vec_each (turn, turns) {
        if (turn->time_ns > open.start_ns) {
            open.end_ns = turn->time_ns;
            vec_push(&image->stretches, open);
            open.start_ns = turn->time_ns;
        }
        apply_turn(&open, turn);
    }
    open.end_ns = UINT64_MAX;
    vec_push(&image->stretches, open);
    vec_free(turns);
}
