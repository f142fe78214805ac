/*
 * The launcher shares the starter's process group, so a signal to the group, such as Ctrl-C, must not be
 * passed on again. Nothing in a signal tells where it was aimed, but an idle third member of the group does.
 */
#pragma once

#include "mpir/starter/signals.h"

#include <glib.h>

struct pgrp_monitor {
    pid_t pid;
    int channel;
};

bool pgrp_monitor_start(struct pgrp_monitor *ret, GError **error);

/* Whether a signal that the starter caught went to its whole process group. */
bool pgrp_monitor_got_signal(const struct pgrp_monitor *monitor, struct caught_signal signal);

void pgrp_monitor_stop(const struct pgrp_monitor *monitor);
