/*
 * A key tells a job's processes from those of every other job in a cluster. It is the launcher's name, a
 * space, and the contact that its daemons were given, such as "hydra node1:35679" or "slurm 12.0".
 *
 * A launcher that does not show what it told its daemons goes by the socket that they called:
 * "openmpi called 10.0.0.1:58829". One that has no daemons goes by its pid: "openmpi process node1/4711".
 */
#pragma once

#include "mpir/launchers/launcher.h"

/* Interned. From the command line of a daemon, or of a command that starts one elsewhere; else NULL. */
const char *key_of_daemon(const struct launcher *launcher, struct proc *proc);

/* Interned. For a launcher, from its children; NULL when none of them shows it. */
const char *key_of_top(const struct launcher *launcher, struct proc *top);

/* These are interned too. The first is NULL when no other machine is connected to the launcher. */
const char *key_by_callers(const struct launcher *launcher, struct proc *top);
const char *key_by_pid(const struct launcher *launcher, struct proc *top);

/* NULL for a key that is none of ours. */
const struct launcher *key_launcher(const char *key);

bool key_fits_daemon(const char *key, struct proc *proc);

/* The key's launcher, if it runs on this machine. */
struct proc *key_find_launcher(const char *key, struct proc_table *table);

/* Interned. The machine of the key's launcher; NULL when that is this one, or is not told. */
const char *key_remote_host(const char *key);
