/* A long-running child process, such as ssh, whose pipes carry requests to agents and bring back their
 * replies. Unlike subprocess_run() it never blocks, so that one poll() can serve many children. */
#pragma once

#include "cluster/framing.h"

#include <poll.h>
#include <sys/types.h>

enum { CHILD_STDOUT, CHILD_STDERR, CHILD_OUTPUTS };

struct child_pipes_listener {
    framing_callback *on_message;
    void (*on_stderr_line)(const char *line, void *data);
    void *data;
};

struct child_pipes {
    pid_t pid; /* 0 once the child has exited */
    int status; /* from waitpid() */
    int input;
    int fds[CHILD_OUTPUTS]; /* -1 when closed */
    struct framing_reader *reader;
    GString *stderr_line;
    struct child_pipes_listener listener;
};

struct child_pipes *child_pipes_open(GStrv command, GStrv environment, struct child_pipes_listener listener,
                                     GError **error);

/* If the child does not read its input, the line is lost and gets no reply. */
void child_pipes_write(const struct child_pipes *pipes, const char *line);

/* Call these before and after poll(), with CHILD_OUTPUTS entries. No descriptor shows that the child has
 * exited, so the first returns the longest time in milliseconds that poll() should wait. */
int child_pipes_prepare(const struct child_pipes *pipes, struct pollfd *ret);
void child_pipes_dispatch(struct child_pipes *pipes, const struct pollfd *polled);

/* Agents exit when their input is closed. */
void child_pipes_close_input(struct child_pipes *pipes);
void child_pipes_signal(const struct child_pipes *pipes, int number);

/* Kills the child if it is still running. */
void child_pipes_free(struct child_pipes *pipes);
