#include "base/output_file.h"
#include "cli/command.h"
#include "symbols/store.h"

#include <unistd.h>

static bool pack_to(struct capture *capture, const char *path, bool force, struct error *error)
{
    struct output_file output;
    /* Private like the capture itself, which holds command lines. */
    if (!output_open(&output, path, OUTPUT_PRIVATE | (force ? OUTPUT_REPLACE : 0), error))
        return false;
    bool packed = isatty(fileno(output.stream))
                      ? error_set(error, "a packed capture is binary: give -o a file or a pipe")
                      : capture_pack(capture, output.stream, error);
    if (packed)
        return output_commit(&output, error);
    output_discard(&output);
    return false;
}

static int run_pack(const struct arguments *arguments, struct error *error)
{
    const char *path = option_text(arguments, "output");
    if (!path) {
        error_set(error, "pack needs -o FILE, the file to write");
        return STATUS_UNUSABLE;
    }
    struct capture *capture = capture_open(arguments->operands.items[0], error);
    bool packed = capture && pack_to(capture, path, option_given(arguments, "force"), error);
    if (packed && capture->running)
        command_warn("%s is still being recorded: the file holds what there is so far",
                     capture->path);
    for (size_t i = 0; packed && i < capture->losses.count; i++)
        command_warn("the capture is incomplete: %s", capture->losses.items[i]);
    capture_close(capture);
    return packed ? STATUS_OK : STATUS_UNUSABLE;
}

const struct command pack_command = {
    .name = "pack",
    .operands = "[CAPTURE] -o FILE",
    .summary = "Make a capture one portable file",
    .description = "The file holds every process and its symbols, so it reads the same on any\n"
                   "machine. Every command that reads a capture takes it in place of the folder.\n",
    .options =
        (const struct command_option[]){
            {.name = "output",
             .value = "FILE",
             .help = "the file to write, or - for standard output",
             .letter = 'o'},
            {.name = "force", .help = "replace FILE if it exists"},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .defaults_to_newest = true,
    .run = run_pack,
};
