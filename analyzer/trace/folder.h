/* A capture as files on disk. `folder` is a descriptor of a capture's folder. */
#ifndef TRACE_FOLDER_H
#define TRACE_FOLDER_H

#include "base/error.h"
#include "base/vec.h"
#include "trace/liveness.h"

#include <time.h>

enum capture_form { CAPTURE_NONE, CAPTURE_FOLDER, CAPTURE_PACKED };

/* What `path` is, judged by the magic of its control page or its header. A symlink is neither. */
enum capture_form capture_form_of(const char *path);
/* See folder_is_running. */
bool capture_is_running(const char *path);
/* Deletes a capture of either form. Deletes nothing if `path` is no capture, is running, or holds
 * a file that heaplock does not write. */
bool capture_remove(const char *path, struct error *error);

/* Where `runs` keeps its notes. Part of a capture, but not read here. */
#define CAPTURE_NOTES_FILE "notes.json"

struct image_name {
    uint32_t pid, serial;
    bool has_trace, has_live;
    uint32_t proc_entry; /* where its process was last found in /proc; 0 in a new list */
    clockid_t cpu_clock; /* that process's */
};
typedef VEC(struct image_name) image_names;

/* Replaces the contents of `names` with the folder's images, by rising serial. False with errno. */
bool folder_list_images(int folder, image_names *names);

struct file_name {
    char text[32];
};

/* PID.SERIAL + `suffix` */
struct file_name image_file_name(uint32_t pid, uint32_t serial, const char *suffix);

/* Opens PID.SERIAL + `suffix` as folder_open_file does. */
int folder_open_image(int folder, uint32_t pid, uint32_t serial, const char *suffix, int flags);
/* Opens a regular file, never through a symlink, and creates it private. -1 with errno. */
int folder_open_file(int folder, const char *name, int flags);

/* No digest is replaced until `folder` is closed or its flock is released. */
void folder_hold_off_folds(int folder);

/* Whether any process or `record` may be attached to it. */
bool folder_is_running(int folder);
/* Also copies the live file's header, if `header` is given; zeroed if there is none. */
enum image_state image_state_of(int folder, uint32_t pid, uint32_t serial,
                                struct hl_live_header *header);

#endif
