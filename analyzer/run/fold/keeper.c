#include "run/fold/keeper.h"

#include "base/file_io.h"
#include "run/fold/swap.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* The streams before `first_kept` are not passed on, or a pipe would stay open for its sake. */
static pid_t spawn(const char *capture_path, const struct recording_options *options,
                   int first_kept)
{
    const struct hl_setting_value *keep = &options->settings[HL_SETTING_KEEP];
    if (!keep->number)
        return 0;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int stream = 0; stream < first_kept; stream++)
        posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    /* In a session of its own, since a program may well outlive a Ctrl-C or its terminal. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

    const char *arguments[] = {"heaplock", "fold", "--follow",   "--keep",
                               keep->text, "--",   capture_path, NULL};
    pid_t keeper = 0;
    int cause = posix_spawn(&keeper, "/proc/self/exe", &files, &attributes, (char **)arguments,
                            (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (cause && options->warn)
        options->warn("--keep cannot start its process: %s; run `heaplock fold --follow --keep %s` "
                      "on %s yourself",
                      strerror(cause), keep->text, capture_path);
    return cause ? 0 : keeper;
}

pid_t keeper_start(const char *capture_path, const struct recording_options *options)
{
    return spawn(capture_path, options, STDERR_FILENO);
}

bool keeper_stop(pid_t keeper, const char *capture_path, const struct recording_options *options)
{
    if (!keeper)
        return false;
    int status = 0;
    if (waitpid(keeper, &status, WNOHANG) == 0) {
        kill(keeper, SIGKILL);
        waitpid(keeper, NULL, 0);
    } else if (WIFSIGNALED(status) && options->warn) {
        options->warn("the process that folds %s was ended early (%s); nothing is lost, and "
                      "`heaplock fold --keep %s` shrinks it now",
                      capture_path, strsignal(WTERMSIG(status)),
                      options->settings[HL_SETTING_KEEP].text);
    }
    int folder = open(capture_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    swap_clean_up(folder);
    close_if_open(folder);
    return !WIFEXITED(status) || WEXITSTATUS(status) == 0;
}

void keeper_leave_behind(const char *capture_path, const struct recording_options *options)
{
    if (!capture_is_running(capture_path))
        return;
    pid_t keeper = spawn(capture_path, options, STDERR_FILENO + 1);
    if (keeper && options->warn)
        options->warn("process %d goes on folding %s until its last process ends", (int)keeper,
                      capture_path);
}
