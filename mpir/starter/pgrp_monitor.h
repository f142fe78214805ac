/*
 * The launcher shares the starter's process group, so a signal to the group, such as Ctrl-C, must not be
 * passed on again. Nothing in a signal tells where it was aimed, but an idle third member of the group does.
 */
#pragma once

#include "mpir/starter/signals.h"

#include <glib.h>

struct witness {
    pid_t pid;
    int channel;
};

bool witness_start(struct witness *ret, GError **error);

/* Whether a signal that the starter caught went to its whole process group. */
bool witness_saw(const struct witness *witness, struct caught_signal signal);

void witness_end(const struct witness *witness);
