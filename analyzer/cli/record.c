#include "cli/recording.h"

static int run_record(const struct arguments *arguments, struct error *error)
{
    struct recording_options options = {0};
    struct recording recording = {.status = STATUS_UNUSABLE};
    if (recording_read_options(arguments, &options, error) &&
        recording_run(&recording, arguments->program, &options, error))
        recording_print_outcome(&recording);
    free(recording.path);
    return recording.status;
}

#define OPTION_OF_SETTING(id, option, short_form, value, help, ...)                                \
    {option, value, help, .letter = short_form},

const struct command record_command = {
    .name = "record",
    .operands = "-- COMMAND [ARG...]",
    .summary = "Run a program and record its allocations and lock waits",
    .description = "The program's children are recorded too. The exit status is the program's.\n"
                   "Each option is also a variable: --max-size is HEAPLOCK_MAX_SIZE, and so on;\n"
                   "-o is HEAPLOCK_OUT, and --no-follow is HEAPLOCK_FOLLOW=0.",
    .options =
        (const struct command_option[]){
            HL_SETTING_TABLE(OPTION_OF_SETTING){
                "pid", "PID", "for a process that is running, use `heaplock attach PID`",
                .letter = 'p', .is_refused = true},
            {0}},
    .runs_program = true,
    .run = run_record,
};
