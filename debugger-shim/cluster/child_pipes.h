/* A child process, such as ssh, through which agents on one or more nodes are asked and heard. */
#pragma once

#include "cluster/framing.h"

#include <poll.h>
#include <sys/types.h>

enum { CHILD_STDOUT, CHILD_STDERR, CHILD_OUTPUTS };

struct child_pipes_listener {
    framing_callback *on_message;
    void (*on_stderr_line)(const char *line, void *data); /* a line of its standard error */
    void *data;
};

struct child_pipes {
    pid_t pid; /* 0 once it has ended */
    int status; /* as from waitpid, once it has ended */
    int input;
    int fds[CHILD_OUTPUTS]; /* -1 when closed */
    struct framing_reader *reader;
    GString *stderr_line;
    struct child_pipes_listener listener;
};

struct child_pipes *child_pipes_open(GStrv command, GStrv environment, struct child_pipes_listener listener,
                                     GError **error);

/* Never blocks. A line that is not taken just goes unanswered. */
void child_pipes_write(const struct child_pipes *pipes, const char *line);

/* Each takes CHILD_OUTPUTS of pollfd: the first before poll(), the second after. No descriptor tells of the
 * child's end, so the first returns the most milliseconds that poll() should wait. */
int child_pipes_prepare(const struct child_pipes *pipes, struct pollfd *ret);
void child_pipes_dispatch(struct child_pipes *pipes, const struct pollfd *polled);

/* Closes its input, upon which agents end. */
void child_pipes_close_input(struct child_pipes *pipes);
void child_pipes_signal(const struct child_pipes *pipes, int number);

/* Kills it, if it still runs. */
void child_pipes_free(struct child_pipes *pipes);
