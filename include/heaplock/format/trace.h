/* The trace file: a header, then checksummed zlib chunks of records. See docs/format.md.
 * Fixed-width fields are little-endian. All times are CLOCK_MONOTONIC nanoseconds, less the offset
 * of the writer's time namespace. */
#ifndef HEAPLOCK_FORMAT_TRACE_H
#define HEAPLOCK_FORMAT_TRACE_H

#include <stdint.h>

#define HL_TRACE_MAGIC "HLTRACE\n"
#define HL_TRACE_SUFFIX ".hlt"      /* PID.SERIAL.hlt, one per process image */
#define HL_EVENTS_FILE "events.hlt" /* appended by `record` and `ctl` */
#define HL_SYMBOLS_FILE "symbols.hlt"

#define HL_PERF_MAP_PREFIX "/tmp/perf-" /* then the pid */
#define HL_PERF_MAP_SUFFIX ".map"

enum {
    HL_FORMAT_VERSION = 2,
    HL_CHUNK_MAGIC = 0x4b434c48,  /* "HLCK" */
    HL_MAX_CHUNK_BYTES = 1 << 20, /* stored or inflated */
    HL_MAX_STACK_DEPTH = 2048,
    HL_MAX_TEXT_BYTES = 4096, /* any text in a process image's trace */
    HL_NODE_BITS = 26,
    HL_CONTEXT_BITS = 24,
    HL_LOCK_BITS = 20,
};

enum hl_file_kind {
    HL_FILE_IMAGE = 1,
    HL_FILE_EVENTS = 2,
    HL_FILE_SYMBOLS = 3,
    HL_FILE_PACK = 4,
    HL_FILE_DIGEST = 5,
};

struct hl_file_header {
    char magic[8];
    uint32_t version;
    uint32_t required_features; /* a reader refuses a file with a bit it does not know */
    uint32_t kind;
    uint32_t serial; /* images are numbered from 0 across the capture */
    uint32_t pid;
    uint32_t crc; /* CRC-32 of the fields above */
};

enum hl_chunk_type {
    HL_CHUNK_RECORDS = 1,
    HL_CHUNK_END = 2,    /* no payload; the trace is sealed and needs no live file */
    HL_CHUNK_MEMBER = 3, /* see pack.h */
    HL_CHUNK_DIGEST = 4, /* no payload; the trace starts at this position. See digest.h. */
    HL_CHUNK_FIRST_OPTIONAL = 0x8000,
};

struct hl_chunk_header {
    uint32_t magic;
    uint32_t type;
    uint32_t stored_bytes; /* of the zlib stream that follows */
    uint32_t raw_bytes;
    uint64_t position;    /* raw bytes in all earlier chunks: shows a gap or a repeat */
    uint32_t payload_crc; /* CRC-32 of the stored bytes */
    uint32_t crc;         /* CRC-32 of the fields above */
};

/* A record is a tag byte, a varint length and its fields, and never spans chunks. Fields are
 * varints unless marked: `text` is a varint length and bytes, `signed` is zigzag. Readers ignore
 * fields past those they know. A record may end at a semicolon, and the rest then reads
 * as 0. Ids count from 1 in order of definition, 0 means none, and a definition precedes its use.
 */
enum hl_record_tag {
    /* Next ids of: module, frame, node, name, segment, thread, context, lock. Opens each chunk
     * that the recorder writes, so that reading can resume after a damaged one. */
    HL_RECORD_SYNC = 1,
    /* pid, parent pid, start time, start as Unix ns, origin (hl_origin), CPUs available,
     * tick interval, sample bytes (0 if exact), lock sample period (0 if exact),
     * notes (hl_process_note bits), text host, text executable, text path of the module that
     * provides malloc, text arguments (each ends in NUL); inode of the PID namespace that the pids
     * belong to, CPU quota in thousandths of a CPU; hl_sight bits. The parent is 0 if outside that
     * namespace. */
    HL_RECORD_PROCESS = 2,
    /* Defines a module: text path, text build ID (raw), file size, file mtime in Unix ns.
     * Size and mtime are 0 when there is a build ID. The executable is module 1. Code that a JIT
     * compiler made has its perf map's path, and for an mtime one that the map cannot precede. */
    HL_RECORD_MODULE = 3,
    /* Defines a frame: module, ELF virtual address inside the call instruction (the return
     * address less one); the address less that of its function, plus one (0 if the unwind tables do
     * not say), text symbol if the module exports that function and its file may go missing; line,
     * text file. With module 0 the address is an hl_pseudo_frame, and only HL_FRAME_PYTHON has more
     * fields: its qualified name stands for the symbol. In a perf map's module the address is the
     * process's own, and in place of the function's comes the map's size when the frame was met. */
    HL_RECORD_FRAME = 4,
    /* Defines a chain of stack nodes: first new id less its parent's id, then frames to the end
     * of the record, outermost first. Each node is the parent of the next. Node 0 is the root. */
    HL_RECORD_NODES = 5,
    /* Defines a name, for a phase, segment or custom metric: text */
    HL_RECORD_NAME = 6,
    /* Defines a segment path: enclosing segment path, name */
    HL_RECORD_SEGMENT = 7,
    /* Defines a thread: tid, time first seen, text name. In the events file there follow the pid of
     * its process, the inode of their PID namespace, and its image's serial; and the time and name
     * are of the process's last fork or exec. If that time is not 0, it stands for the serial: the
     * image is the next to start with that pid, if any. */
    HL_RECORD_THREAD = 8,
    /* Defines a context: thread, phase name, segment path. Context 0 is unknown. */
    HL_RECORD_CONTEXT = 9,
    /* Defines a group of locks: hl_lock_kind, hl_lock_origin, place, offset, and for a
     * global the node that initialised it (or 0), which names it if it has no symbol */
    HL_RECORD_LOCK = 10,
    /* thread, text name. The last name applies to the thread's whole life. */
    HL_RECORD_THREAD_NAME = 11,
    /* thread, time */
    HL_RECORD_THREAD_END = 12,
    /* Starts a tick: index (from 0), time, process CPU ns, threads seen and not ended, then the
     * previous tick's peak bytes and peak epoch; 1 if the process's own clock will end it. A tick's
     * events fall within one interval of its time, unless it is left to `record` to end it and
     * there is a STALL. An idle process starts no ticks. */
    HL_RECORD_TICK = 13,
    /* One thread's counts within one tick; see counter.h. They may follow later ticks' records. */
    HL_RECORD_COUNTS = 14,
    /* A phase starts: time, name. The time equals that of the tick it starts, except for an
     * inherited phase or one set by `ctl`, where it is earlier. */
    HL_RECORD_MARK = 15,
    /* Recording starts or stops: time, 1 or 0. An image that starts paused says so first. */
    HL_RECORD_SWITCH = 16,
    /* One run of a segment: context inside it, start time, duration. Rate-limited. */
    HL_RECORD_SPAN = 17,
    /* One long wait: waiter's context, waiter's node, lock, start time, duration, then the context
     * and node of its main holder (0 and 0 if unknown); hl_key_traits of its counter. Rate-limited.
     */
    HL_RECORD_LONG_WAIT = 18,
    /* A custom metric: time, name, IEEE double bits. Rate-limited; a tick's last value is kept. */
    HL_RECORD_METRIC = 19,
    /* The heap's resident memory: time, bytes in live blocks, all bytes (0 if that cannot be told).
     * Version 1 has the allocator's own figures here, resident or not. */
    HL_RECORD_ALLOCATOR = 20,
    /* The allocator was asked to return free memory: time it finished, 1 if it supports that */
    HL_RECORD_TRIM = 21,
    /* A program was started, by this image or its vfork child: time, pid it runs as, text path,
     * 1 if it was the call's failure being reported (cancels the last one for that pid) else 0;
     * hl_obstacle. If no image with that pid starts after this time, the program was not recorded.
     * The pid is 0 if unknown, and is the starter's view of a child in a new PID namespace. */
    HL_RECORD_LAUNCH = 22,
    /* serial, time, process CPU ns, RSS bytes less the profiler's, threads, hl_sample_flag bits;
     * the two fields of PEAK_RSS, the second an estimate; in a digest, the threads' ns since the
     * image's last sample, if some were left out between them. In the events file, and in an
     * image's own trace when no `record` watches it. */
    HL_RECORD_SAMPLE = 23,
    /* Last record of a sealed image: the fields of struct hl_summary in order. Version 1 ends
     * with the losses. */
    HL_RECORD_SUMMARY = 24,
    /* A wait that has not ended: context, node, lock, hl_key_traits, the lock's address, start
     * time, hl_wait_flag bits, the thread known to own the mutex or 0, and a time at which it was
     * seen to go on or 0; since when a condition wait has been retaking its mutex, or 0. These and
     * the next come from the live file, just before the summary. */
    HL_RECORD_OPEN_WAIT = 25,
    /* A lock that is held while such a wait goes on: thread, context, node, lock, hl_key_traits,
     * the lock's address, start time. Of a wait-only lock, just the thread and address are known.
     */
    HL_RECORD_HELD = 26,
    /* As the image ends: its highest RSS, and the profiler's part of its RSS now */
    HL_RECORD_PEAK_RSS = 27,
    /* In a digest, the last TICK stands for several: its index, the index and time of the last of
     * them, then the tick, epoch and threads of their highest peak. The next TICK has that peak as
     * its previous one. Counters keep any of those ticks, and are summed under the peak's. */
    HL_RECORD_MERGED_TICKS = 28,
    /* In a digest, how far the COUNTS that it stands for came in a table of the live file: table,
     * sequence, index of the next counter. An idle thread may keep its table half written. */
    HL_RECORD_TABLE_WRITTEN = 29,

    /* The events file holds SAMPLE records and these. For STACK_SAMPLE records, it also defines
     * modules, frames, nodes, names and threads of its own, which all processes share. */
    /* time, hl_command, text name (of a mark or snapshot; may be empty). Applies to every image. */
    HL_RECORD_COMMAND = 32,
    /* The process that `record` started has ended: time, pid, wait status, CPU ns; PID namespace */
    HL_RECORD_EXIT = 33,
    /* What `record` ran: time, hl_process_note bits, text arguments (each ends in NUL) */
    HL_RECORD_RUN = 34,
    /* `record` was stopped or starved, and ended no tick: when it last did, when it next did */
    HL_RECORD_STALL = 35,
    /* An image's RSS in parts: serial, time, the two fields of PEAK_RSS, resident bytes of each
     * hl_memory_part, live heap bytes plus one (0 if unknown), bytes that the program has mapped,
     * 1 if the RESIDENT records that follow replace all earlier ones */
    HL_RECORD_MEMORY = 36,
    /* What is resident of one stack's mappings, if that has changed: serial, time of the MEMORY
     * record, context, node, bytes. Here and in LOST, the ids are the image's. */
    HL_RECORD_RESIDENT = 37,
    /* All running images together, with shared pages counted once: time, resident bytes. With 0
     * bytes, it voids the earlier ones: far more images ran at once than any of them had. */
    HL_RECORD_COMBINED_RSS = 38,
    /* A search for lost blocks: serial, time, hl_check_outcome, hl_check_flag bits, ns for which it
     * held the process. The LOST records that follow replace those of earlier ones. */
    HL_RECORD_LEAK_CHECK = 39,
    /* Lost blocks: serial, context, node, size class, 1 if lost directly, the node of the directly
     * lost block that they hang from or are, blocks, bytes */
    HL_RECORD_LOST = 40,
    /* `record --cpu` has written its samples up to now: time, hl_cpu_method, ns between samples,
     * hl_sampling_flag bits, the errno that refused the method or 0, perf_event_paranoid if that
     * is above 0, the node that stands for time that no sample fell in */
    HL_RECORD_SAMPLING = 41,
    /* Samples of one thread with one stack: thread, node, hl_stack_sample_flag bits, the segment
     * path in its image's ids, the name of the system call it was blocked in, time of the first,
     * time from then to the last, how many, the ns that they stand for together; in a digest,
     * where one sample stands for many, the ns that each of those stood for */
    HL_RECORD_STACK_SAMPLE = 42,
    /* In a digest, these events cannot be placed within a time: of the first, of the last */
    HL_RECORD_MERGED_EVENTS = 43,

    /* Tags 64 to 95 belong to symbols.h, and 96 to 127 to pack.h. */
    HL_RECORD_FIRST_OPTIONAL = 128, /* readers skip unknown tags from here up */
};

enum hl_id_space {
    HL_ID_MODULE,
    HL_ID_FRAME,
    HL_ID_NODE,
    HL_ID_NAME,
    HL_ID_SEGMENT,
    HL_ID_THREAD,
    HL_ID_CONTEXT,
    HL_ID_LOCK,
    HL_ID_SPACES,
};

enum hl_origin { HL_ORIGIN_EXEC = 0, HL_ORIGIN_FORK = 1, HL_ORIGIN_ATTACH = 2 };

enum hl_process_note {
    HL_NOTE_STATIC = 1 << 0,
    HL_NOTE_SETUID = 1 << 1,
    HL_NOTE_OWN_ALLOCATOR = 1 << 2, /* the executable defines malloc */
    HL_NOTE_SANITIZER = 1 << 3,
    HL_NOTE_PYMALLOC = 1 << 4,        /* Python without PYTHONMALLOC=malloc */
    HL_NOTE_FOREIGN = 1 << 5,         /* for another CPU or libc */
    HL_NOTE_ALLOCATOR_FIRST = 1 << 6, /* a library preloaded before the recorder defines malloc */
    /* These two come in the summary. Such libraries' calls do not reach the hooks. */
    HL_NOTE_DLMOPEN = 1 << 7,
    HL_NOTE_DEEPBIND = 1 << 8,
    HL_NOTE_GO = 1 << 9,
    HL_NOTE_LIBC_LOCKS_REFUSED = 1 << 10, /* --libc-locks could not change glibc's code */
    HL_NOTE_OPENMP_LATE = 1 << 11,        /* only readers set it, from the modules */
    HL_NOTE_BARE_CLONE = 1 << 12,         /* in the summary: tasks that share a thread's storage */
    HL_NOTE_UNKNOWN_PYTHON = 1 << 13,     /* likewise: an interpreter whose frames cannot be read */
    HL_NOTE_LAST = HL_NOTE_UNKNOWN_PYTHON,
    HL_NOTE_ESTIMATED_HOLDS = 1 << 30, /* in the summary; it hides nothing, so it has no text */
};

/* What a recorder saw, beside the heap and pthread's locks. */
enum hl_sight {
    HL_SEES_BLOCKING = 1 << 0, /* futexes, semaphores and the like, and waits that are still open */
    HL_SEES_OPENMP = 1 << 1,
    HL_SEES_LIBC_LOCKS = 1 << 2,
    HL_SEES_MAPPINGS = 1 << 3,
    HL_SEES_LOST_BLOCKS = 1 << 4, /* it was to be searched at exit */
};

enum hl_wait_flag {
    HL_WAIT_HAS_DEADLINE = 1 << 0,
    HL_WAIT_NEEDS_HOLDER = 1 << 1, /* it cannot end until each thread that holds the lock lets go */
};

/* What its starter knew would keep a program from being recorded. */
enum hl_obstacle {
    HL_OBSTACLE_NONE = 0,
    HL_OBSTACLE_LIBRARY_ABSENT = 1, /* after a chroot, or in another mount namespace */
    HL_OBSTACLE_LIBRARY_FORBIDDEN = 2,
    HL_OBSTACLE_CAPTURE_ABSENT = 3,
    HL_OBSTACLE_CAPTURE_FORBIDDEN = 4,
};

enum hl_pseudo_frame {
    HL_FRAME_GENERATED = 1, /* one or more frames of code outside any module */
    HL_FRAME_OMITTED = 2,   /* the middle of a stack past the depth limit */
    HL_FRAME_UNKNOWN = 3,   /* outermost: unwinding stopped early */
    HL_FRAME_PYTHON = 4,    /* a line of a Python function; an image has many */
    HL_FRAME_KERNEL = 5,    /* innermost, or alone if the kernel does not tell for whom it worked */
    HL_FRAME_UNSAMPLED = 6, /* alone: time that is known to have passed, but not where */
};

/* A reader takes a kind that it does not know for a lock with no special traits. */
enum hl_lock_kind {
    HL_LOCK_MUTEX = 0,
    HL_LOCK_RWLOCK = 1,
    /* The rest are seen only when they make a thread wait. */
    HL_LOCK_FUTEX = 2,
    HL_LOCK_SEMAPHORE = 3,
    HL_LOCK_BARRIER = 4,
    HL_LOCK_SPIN = 5,
    HL_LOCK_OPENMP = 6,
    HL_LOCK_CRITICAL = 7, /* OpenMP's one critical section without a name */
    HL_LOCK_ARENA = 8,    /* of glibc's malloc */
    HL_LOCK_LIBC = 9,     /* any other of glibc's own, such as a stream's */
    HL_LOCK_RUNTIME = 10, /* a runtime's lock that is known by its frames, and not its address */
    HL_LOCK_KINDS,
};

enum hl_lock_origin {
    HL_LOCK_GLOBAL = 0,      /* place is a module, offset an ELF virtual address */
    HL_LOCK_INITIALISED = 1, /* place is the node that initialised it */
    /* Place is the node that allocated the block, offset is within it. Once a node has had
     * HL_LOCK_MAX_OFFSETS offsets, the rest come as HL_LOCK_ARRAY, and all are then one group. */
    HL_LOCK_ALLOCATED = 2,
    HL_LOCK_ARRAY = 3,
    HL_LOCK_FIRST_USED = 4, /* place is the node that first used it */
};

enum { HL_LOCK_MAX_OFFSETS = 16 };

enum hl_sample_flag { HL_SAMPLE_DEBUGGED = 1 << 0 };

enum hl_cpu_method { HL_CPU_BY_PERF = 0, HL_CPU_BY_TIMER = 1 };

enum hl_sampling_flag {
    HL_SAMPLING_KERNEL_STACKS = 1 << 0, /* time in the kernel has the program's stack */
    HL_SAMPLING_BLOCKED = 1 << 1,
    HL_SAMPLING_UNRECORDED = 1 << 2, /* programs that load no recorder are wanted too */
    HL_SAMPLING_FILTERED = 1 << 3,   /* `record` runs under a seccomp filter */
};

enum hl_stack_sample_flag {
    HL_STACK_BLOCKED = 1 << 0,
    HL_STACK_OWN = 1 << 1,            /* the recorder was at work; it has no node */
    HL_STACK_UNHOOKED_FUTEX = 1 << 2, /* no hook timed this wait, and it is no pthread_join */
    HL_STACK_LACKS_PYTHON = 1 << 3,   /* the thread had moved on before those frames were read */
    HL_STACK_LACKS_SEGMENT = 1 << 4,  /* likewise */
    HL_STACK_IN_ALLOCATOR = 1 << 5,   /* below a hook of the heap */
};

enum { HL_MAX_STACK_SAMPLES = 4096 }; /* in one record */

enum hl_memory_part {
    HL_MEMORY_HEAP, /* the allocator's, free or not */
    HL_MEMORY_MAPPINGS,
    HL_MEMORY_FILES,
    HL_MEMORY_STACKS,
    HL_MEMORY_GLOBALS, /* the pages of modules that have been written to */
    HL_MEMORY_UNKNOWN,
    HL_MEMORY_PARTS,
};

enum hl_check_outcome {
    HL_CHECK_DONE = 0,
    HL_CHECK_FORBIDDEN = 1, /* its memory could not be read, or its threads stopped */
    HL_CHECK_ENDED = 2,
    HL_CHECK_SAMPLED = 3,
    HL_CHECK_HEAP_UNSEEN = 4,
    HL_CHECK_BUSY = 5, /* a thread could not be stopped in time, or without harm */
    HL_CHECK_OTHER_VERSION = 6,
    HL_CHECK_NOT_RECORDING = 7,
    HL_CHECK_OUT_OF_SIGHT = 8,
};

enum hl_check_flag {
    HL_CHECK_AT_EXIT = 1 << 0,
    /* It had unrecorded blocks, so pointers in free memory counted too. */
    HL_CHECK_CAUTIOUS = 1 << 1,
};

enum hl_command {
    HL_COMMAND_START = 1,
    HL_COMMAND_STOP = 2,
    HL_COMMAND_MARK = 3,
    HL_COMMAND_SNAPSHOT = 4,
    HL_COMMAND_TRIM = 5,
};

enum hl_ending {
    HL_ENDING_NONE = 0, /* still running, or killed by a signal */
    HL_ENDING_EXIT = 1,
    HL_ENDING_EXEC = 2,
    HL_ENDING_DETACH = 3, /* its process ran on */
};

/* Why recording stopped for good. Later events, frees among them, are lost. */
enum hl_failure {
    HL_FAILURE_NONE = 0,
    HL_FAILURE_DISK = 1,       /* full, or the file could not be extended */
    HL_FAILURE_FILE_LIMIT = 2, /* RLIMIT_FSIZE */
    HL_FAILURE_MEMORY = 3,     /* mmap failed, as under RLIMIT_AS */
    HL_FAILURE_MAX_SIZE = 4,   /* --max-size */
    HL_FAILURE_CREATE = 5,     /* the folder is not writable */
    HL_FAILURE_ID_LIMIT = 6,   /* more stack nodes than HL_NODE_BITS can number */
    HL_FAILURE_SANITIZER = 7,  /* ThreadSanitizer or MemorySanitizer would report the recorder */
    HL_FAILURE_KERNEL = 8,     /* it cannot tell a forked child from its parent */
    HL_FAILURE_MAPPING = 9,    /* the file system cannot map files for writing */
};

/* Counted compromises. Only HL_LOSS_EVENTS makes a capture incomplete. */
enum hl_loss {
    HL_LOSS_EVENTS,       /* events dropped, in a signal handler that interrupted the recorder */
    HL_LOSS_HOLDS,        /* holds left untimed: too many at once, or released by another thread */
    HL_LOSS_CONTEXTS,     /* times that context 0 or lock 0 stood in, ids having run out */
    HL_LOSS_NAMES,        /* calls ignored for naming too many phases, segments or metrics */
    HL_LOSS_TIMELINE,     /* spans and long waits counted but not listed one by one */
    HL_LOSS_UNSEEN_FREES, /* blocks found freed only when their address was handed out again */
    HL_LOSS_LEFT_WAITS,   /* waits, apart from idling, that were left by longjmp */
    HL_LOSS_KINDS = 8,
};

/* Time that the recorder took from the program's threads, apart from the steady cost of events. */
struct hl_delay {
    uint64_t waited_ns;  /* for the recorder's lock */
    uint64_t worked_ns;  /* compressing, measuring memory, and settling long queues */
    uint64_t holding_ns; /* the part of both in which the thread held a lock of the program's */
    uint64_t longest_ns;
};

/* What is known of an image apart from its records. Kept current in the live file. */
struct hl_summary {
    uint64_t peak_bytes; /* of the last tick */
    uint64_t peak_epoch;
    uint64_t ending;
    uint64_t exit_status;
    uint64_t end_ns; /* 0 with HL_ENDING_NONE */
    uint64_t end_cpu_ns;
    uint64_t failure;
    uint64_t failure_errno;
    uint64_t losses[HL_LOSS_KINDS];
    uint64_t notes; /* hl_process_note bits that were found as it ran */
    struct hl_delay delay;
};

#endif
