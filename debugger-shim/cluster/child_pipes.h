/* A child process, such as ssh, through which agents on one or more nodes are asked and heard. */
#pragma once

#include "cluster/framing.h"

#include <poll.h>
#include <sys/types.h>

enum { CHANNEL_OUTPUT, CHANNEL_ERRORS, CHANNEL_SOURCES };

struct channel_listener {
    line_receiver *on_message;
    void (*on_complaint)(const char *line, void *data); /* a line of its standard error */
    void *data;
};

struct channel {
    pid_t pid; /* 0 once it has ended */
    int status; /* as from waitpid, once it has ended */
    int input;
    int sources[CHANNEL_SOURCES]; /* -1 when closed */
    struct line_reader *reader;
    GString *complaint;
    struct channel_listener listener;
};

struct channel *channel_open(GStrv command, GStrv environment, struct channel_listener listener,
                             GError **error);

/* Never blocks. A line that is not taken just goes unanswered. */
void channel_write(const struct channel *channel, const char *line);

/* Each takes CHANNEL_SOURCES of pollfd: the first before poll(), the second after. No descriptor tells of the
 * child's end, so the first returns the most milliseconds that poll() should wait. */
int channel_prepare(const struct channel *channel, struct pollfd *ret);
void channel_serve(struct channel *channel, const struct pollfd *polled);

/* Closes its input, upon which agents end. */
void channel_hang_up(struct channel *channel);
void channel_signal(const struct channel *channel, int number);

/* Kills it, if it still runs. */
void channel_free(struct channel *channel);
