#include "stream/capture.h"

#include "stream/presence.h"
#include "sys/clock.h"
#include "sys/kernel.h"
#include "sys/options.h"
#include "sys/text.h"

#include "heaplock/format/digest.h"
#include "heaplock/format/live.h"
#include "heaplock/out_pattern.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define VARIABLE_PREFIX "HEAPLOCK_OUT="

enum { CREATION_WAIT_MS = 200, FILE_NAME_BYTES = 32 };

union control_page control_page __attribute__((aligned(MOST_PAGE_BYTES)));

static char folder_path[PATH_MAX - FILE_NAME_BYTES];
static char variable[sizeof VARIABLE_PREFIX + PATH_MAX];
static long control_file = -1;

bool control_is_supervised(uint64_t word)
{
    return word >> 32 & FUTEX_TID_MASK;
}

const char *capture_path(void)
{
    return folder_path;
}

char *capture_variable(void)
{
    return variable;
}

static bool ends_with(const char *text, const char *suffix)
{
    return strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

static void add_piece(void *path, const char *piece)
{
    text_add(path, piece);
}

static bool add_filled_in(struct text *path, const char *given)
{
    char pid[24];
    struct text number = TEXT_IN(pid);
    struct utsname host = {0};
    text_add_number(&number, (uint64_t)SYSCALL(getpid), 10);
    if (strstr(given, "%h"))
        SYSCALL(uname, &host);
    struct hl_out_pattern pattern = {pid, host.nodename, initial_variable, add_piece, path, ""};
    if (hl_out_pattern_fill(&pattern, given))
        return true;
    WARN("HEAPLOCK_OUT names the variable ", pattern.name,
         ", which is not set; nothing is recorded");
    return false;
}

/* Absolute, since the program may change its directory. False after a warning. */
static bool choose_path(bool inherited)
{
    struct text path = TEXT_IN(folder_path);
    if (!options.out || options.out[0] != '/') {
        long length = SYSCALL(getcwd, folder_path, sizeof folder_path);
        path.length = length > 0 ? (size_t)length - 1 : 0;
        text_add(&path, length > 0 ? "/" : "./");
    }
    if (inherited) {
        text_add(&path, options.out);
    } else if (options.out) {
        if (!add_filled_in(&path, options.out))
            return false;
    } else {
        const char *program = initial_arguments()[0] ? initial_arguments()[0] : "program";
        text_add(&path, "heaplock.");
        text_add(&path, options.name ? options.name : path_base_name(program));
        text_add(&path, ".");
        text_add_number(&path, (uint64_t)SYSCALL(getpid), 10);
        text_add(&path, ".hl");
    }
    bool fits = !text_is_full(&path);
    if (!fits && !inherited)
        WARN(folder_path, ": ", strerrordesc_np(ENAMETOOLONG),
             "; nothing is recorded. Set HEAPLOCK_OUT to a shorter one");
    while (path.length > 1 && (ends_with(folder_path, "/") || ends_with(folder_path, "/.")))
        folder_path[--path.length] = '\0';

    struct text entry = TEXT_IN(variable);
    text_add(&entry, VARIABLE_PREFIX);
    text_add(&entry, folder_path);
    text_add(&entry, HL_JOIN_SUFFIX);
    return fits;
}

/* How many entries of the folder `visit` is true of. */
static size_t count_entries(long folder, bool (*visit)(long folder, const char *name))
{
    size_t count = 0;
    _Alignas(struct dirent64) char buffer[2048] = "";
    SYSCALL(lseek, folder, 0, SEEK_SET);
    for (long length = 0; (length = SYSCALL(getdents64, folder, buffer, sizeof buffer)) > 0;)
        for (long at = 0; at < length; at += ((struct dirent64 *)(buffer + at))->d_reclen)
            count += visit(folder, buffer + at + offsetof(struct dirent64, d_name));
    return count;
}

static bool is_trace(const char *name)
{
    return ends_with(name, HL_TRACE_SUFFIX) || ends_with(name, HL_LIVE_SUFFIX) ||
           ends_with(name, HL_DIGEST_SUFFIX);
}

static bool is_foreign(long folder, const char *name)
{
    (void)folder;
    return !is_trace(name) && strcmp(name, ".") && strcmp(name, "..") &&
           strcmp(name, HL_CONTROL_FILE);
}

static bool is_in_use(long folder, const char *name)
{
    return ends_with(name, HL_LIVE_SUFFIX) && presence_may_be_alive(folder, name);
}

static bool delete_trace(long folder, const char *name)
{
    return is_trace(name) && SYSCALL(unlinkat, folder, name, 0) == 0;
}

static long write_new_control(long file)
{
    static union control_page fresh;
    if (resource_limit(RLIMIT_FSIZE) < HL_CONTROL_BYTES)
        return -EFBIG;
    memcpy(fresh.fields.magic, HL_CONTROL_MAGIC, sizeof fresh.fields.magic);
    fresh.fields.version = HL_FORMAT_VERSION;
    fresh.fields.origin_ns = clock_now_ns();
    fresh.fields.runs = 1;
    long written = SYSCALL(pwrite64, file, &fresh, HL_CONTROL_BYTES, 0);
    return written == HL_CONTROL_BYTES ? 0 : written < 0 ? written : -ENOSPC;
}

/* Another process may be creating it at this moment. */
static long check_control(long file)
{
    struct hl_control found = {0};
    for (int waited_ms = 0; SYSCALL(pread64, file, &found, sizeof found, 0) != sizeof found &&
                            waited_ms < CREATION_WAIT_MS;
         waited_ms++)
        sleep_a_millisecond();
    bool usable = memcmp(found.magic, HL_CONTROL_MAGIC, sizeof found.magic) == 0 &&
                  found.version <= HL_FORMAT_VERSION;
    return usable ? 0 : -ENOTEMPTY;
}

/* A finished capture was named again. Commands given to the last run must not steer this one. */
static void begin_another_run(void)
{
    control->runs++;
    control->version = HL_FORMAT_VERSION;
    control->ticked_ns = 0;
    control->followed = control->switches = control->marks = control->trims = 0;
    control->phase[0] = '\0';
    control->run_origin_ns = clock_now_ns();
}

/* Every event reads this page, so it must be there even if the file cannot be mapped. */
static long map_control_page(long file)
{
    const int access = PROT_READ | PROT_WRITE;
    long result = SYSCALL(mmap, &control_page, PAGE_BYTES, access, MAP_SHARED | MAP_FIXED, file, 0);
    if (result < 0)
        SYSCALL(mmap, &control_page, PAGE_BYTES, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                -1, 0);
    return result;
}

bool capture_map_control(long file)
{
    return map_control_page(file) >= 0;
}

/* Where there are no locks, the live files decide alone. */
static bool is_finished(long folder, long file)
{
    return SYSCALL(flock, file, LOCK_EX | LOCK_NB) != -EWOULDBLOCK &&
           !count_entries(folder, is_in_use);
}

static long map_control(long folder, long file, bool created, bool inherited)
{
    if (created)
        SYSCALL(flock, file, LOCK_SH);
    long result = created ? write_new_control(file) : check_control(file);
    bool finished = !created && !inherited && result == 0 && is_finished(folder, file);
    if (finished && options.force) {
        count_entries(folder, delete_trace);
        result = write_new_control(file);
    }
    if (result == 0)
        result = map_control_page(file);
    if (result >= 0 && finished && !options.force)
        begin_another_run();
    SYSCALL(flock, file, LOCK_SH);
    return result;
}

static long join_folder(long folder, bool inherited)
{
    const int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
    bool created = false;
    long file = SYSCALL(openat, folder, HL_CONTROL_FILE, flags);
    if (file == -ENOENT) {
        if (count_entries(folder, is_foreign))
            return -ENOTEMPTY;
        file = SYSCALL(openat, folder, HL_CONTROL_FILE, flags | O_CREAT | O_EXCL, 0600);
        created = file >= 0;
        if (file == -EEXIST)
            file = SYSCALL(openat, folder, HL_CONTROL_FILE, flags);
    }
    if (file < 0)
        return file;
    control_file = file;
    return map_control(folder, file, created, inherited);
}

void capture_finish_joining(void)
{
    if (control_file >= 0)
        SYSCALL(close, control_file);
    control_file = -1;
}

bool capture_join(void)
{
    bool inherited = options.out && ends_with(options.out, HL_JOIN_SUFFIX);
    if (!choose_path(inherited))
        return false;
    long result = inherited ? 0 : SYSCALL(mkdirat, AT_FDCWD, folder_path, 0700);
    if (result == 0 || result == -EEXIST) {
        long folder =
            SYSCALL(openat, AT_FDCWD, folder_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        result = folder < 0 ? folder : join_folder(folder, inherited);
        if (folder >= 0)
            SYSCALL(close, folder);
    }
    /* A child's parent has warned already, or notes it as a program that was not recorded. */
    if (result < 0 && !inherited)
        WARN(folder_path, ": ",
             result == -ENOTEMPTY ? "it holds something other than a capture of this version"
             : result == -ENODEV  ? "its file system cannot map files for writing"
                                  : strerrordesc_np((int)-result),
             "; nothing is recorded. Set HEAPLOCK_OUT to a new folder that you can write");
    if (result >= 0 && !inherited && options.keep)
        WARN("HEAPLOCK_KEEP has no effect without `heaplock record`; ",
             "run beside this: heaplock fold --follow --keep ", options.keep, " ", folder_path);
    return result >= 0;
}

void capture_note_failure(enum hl_failure failure, int error)
{
    static const char *const advice[] = {
        [HL_FAILURE_DISK] = "cannot write more; free some space or record elsewhere",
        [HL_FAILURE_FILE_LIMIT] = "the file-size limit is reached; raise it with ulimit -f",
        [HL_FAILURE_MEMORY] =
            "no memory is left for the recorder; see ulimit -v, or under mlockall -l",
        [HL_FAILURE_MAX_SIZE] = "the capture has reached --max-size",
        [HL_FAILURE_CREATE] = "a process cannot create its trace; let it write to this folder",
        [HL_FAILURE_ID_LIMIT] = "there are too many distinct stacks; record a shorter run",
        [HL_FAILURE_SANITIZER] = "this sanitizer would report the recorder; build without it",
        [HL_FAILURE_KERNEL] = "this kernel cannot keep the recorder out of forked children",
        [HL_FAILURE_MAPPING] = "its file system cannot map files for writing; record elsewhere",
    };
    if (!COMPARE_AND_SET(control->failure, HL_FAILURE_NONE, failure))
        return;
    control->failure_errno = (uint32_t)error;
    /* `record` prints it, on a standard error that the target cannot have redirected. */
    if (!control_is_supervised(control_word()))
        WARN(folder_path, ": ", advice[failure],
             ". The program runs on; the capture is incomplete");
}
