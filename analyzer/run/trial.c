#include "run/trial.h"

#include "base/clock.h"
#include "run/recording.h"
#include "trace/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct words {
    char *text;
    VEC(char *) list; /* ends in null */
};

/* A plain command runs without a shell, whose own work would be measured too. */
static struct words split(const char *command)
{
    struct words words = {.text = xstrdup(command)};
    char *place = NULL;
    size_t blanks = strspn(command, " \t");
    bool assigns = strcspn(command + blanks, "=") < strcspn(command + blanks, " \t");
    if (strpbrk(command, "|&;<>()$`\\\"'*?[]#~{}!\n") || assigns || !command[blanks]) {
        vec_push(&words.list, "/bin/sh");
        vec_push(&words.list, "-c");
        vec_push(&words.list, words.text);
    } else {
        for (char *word = strtok_r(words.text, " \t", &place); word;
             word = strtok_r(NULL, " \t", &place))
            vec_push(&words.list, word);
    }
    vec_push(&words.list, NULL);
    return words;
}

static void words_free(struct words *words)
{
    vec_free(&words->list);
    free(words->text);
}

static bool check_status(const char *command, int status, struct error *error)
{
    return !status || error_set(error, "`%s` ended with status %d; run it by itself to see why",
                                command, status);
}

static double timeval_ns(struct timeval time)
{
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

bool trial_time(const char *command, double *wall_ns, double *cpu_ns, struct error *error)
{
    struct words words = split(command);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    pid_t child = 0;
    struct rusage usage = {0};
    uint64_t start_ns = clock_monotonic_ns();
    int status = 0, reason = posix_spawnp(&child, words.list.items[0], &actions, NULL,
                                          words.list.items, environ);
    if (!reason && wait4(child, &status, 0, &usage) < 0)
        reason = errno;
    *wall_ns = (double)(clock_monotonic_ns() - start_ns);
    *cpu_ns = timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
    posix_spawn_file_actions_destroy(&actions);
    words_free(&words);
    if (reason)
        return error_set(error, "cannot run `%s`: %s", command, strerror(reason));
    return check_status(command, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
                        error);
}

bool trial_record(const char *command, const char *path, struct error *error)
{
    struct words words = split(command);
    struct recording_options options = recording_options_from_environment();
    options.path = path;
    options.quiet = true;
    options.settings[HL_SETTING_FORCE].number = true;
    struct recording recording;
    bool is_recorded = recording_run(&recording, words.list.items, &options, error) &&
                       check_status(command, recording.status, error) &&
                       (recording.path || error_set(error, "%s", recording.warning.text));
    free(recording.path);
    words_free(&words);
    return is_recorded;
}

struct profile *trial_profile(const char *command, const struct filter *filter, struct error *error)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = xasprintf("%s/heaplock-ab-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(folder)) {
        error_set(error, "cannot create %s: %s; set TMPDIR", folder, strerror(errno));
        free(folder);
        return NULL;
    }
    struct profile *profile = trial_record(command, folder, error)
                                  ? profile_load(folder, (struct feed){.filter = filter}, error)
                                  : NULL;
    if (!capture_remove(folder, &(struct error){""}))
        rmdir(folder);
    free(folder);
    return profile;
}
