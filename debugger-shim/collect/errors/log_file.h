/* Finds the file that gets a process's error output, and reads its end. It opens only regular files, since
 * reading a pipe or a terminal would take the job's data. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct log_file {
    const char *name; /* interned, to show to the user */
    GString *text; /* NULL if there is no log */
    uint64_t started_ns; /* when the process started, in ns since 1970; 0 if unknown */
    bool is_of_this_run; /* nothing in it can be older than the process */
    bool may_be_shared; /* other processes may write to it too, as when it is opened for appending */
};

void log_file_clear(struct log_file *log);

/* The process's own stderr, if that is a file. */
struct log_file log_file_of_process(pid_t pid);

/* The same, but it follows a pipe to `tee`, or else goes on to the process's ancestors. */
struct log_file log_file_of_launcher(pid_t pid);

struct log_file log_file_at(const char *path);
