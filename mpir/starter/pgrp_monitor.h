/*
 * Detects whether a signal was sent to the starter's whole process group, as Ctrl-C is. The launcher is in
 * that group, so such a signal must not be forwarded to it again. A signal does not say where it was sent, so
 * an idle third member of the group, the monitor, reports whether it got the same one.
 */
#pragma once

#include "mpir/starter/signals.h"

#include <glib.h>

struct pgrp_monitor {
    pid_t pid;
    int channel;
};

bool pgrp_monitor_start(struct pgrp_monitor *ret, GError **error);

/* Whether the monitor also got a signal that the starter caught. */
bool pgrp_monitor_got_signal(const struct pgrp_monitor *monitor, struct caught_signal signal);

void pgrp_monitor_stop(const struct pgrp_monitor *monitor);
