/* Runs a child process that must finish by a deadline, and collects what it writes. The child has no input,
 * dumps no core, and is killed if the calling thread dies. */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct subprocess {
    /* Either a command, which is searched for in PATH, with an optional environment and directory... */
    const char *const *command;
    GStrv environment;
    const char *directory;
    bool own_session; /* it loses the terminal, and all that it has started is killed with it */

    /* ...or a function to call in a fork of this process, which writes to `output_fd`. It keeps our signal
     * mask, so a Ctrl-Z that we have deferred does not suspend it. */
    void (*function)(int output_fd, void *data);

    /* Optional. Called whenever `output` has grown, and may remove from it. True ends the child early. */
    bool (*has_enough)(GString *output, void *data);
    void *data;
    int64_t timeout_ms;
};

struct subprocess_result {
    GString *output;
    GString *errors; /* the start of a command's stderr */
    int wait_status; /* shows SIGKILL if the child was ended early */
    bool timed_out;
};

/* NULL only if the child could not be started. It has been reaped on return. */
struct subprocess_result *subprocess_run(const struct subprocess *child, GError **error);
void subprocess_result_free(struct subprocess_result *result);
DEFINE_SCOPED(subprocess_result)
