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
const char *job_key_of_daemon(const struct launcher *launcher, struct proc *proc);

/* Interned. For a launcher, from its children; NULL when none of them shows it. */
const char *job_key_of_root(const struct launcher *launcher, struct proc *root);

/* These are interned too. The first is NULL when no other machine is connected to the launcher. */
const char *job_key_from_peers(const struct launcher *launcher, struct proc *root);
const char *job_key_from_pid(const struct launcher *launcher, struct proc *root);

/* NULL for a key that is none of ours. */
const struct launcher *job_key_launcher(const char *key);

bool job_key_matches_daemon(const char *key, struct proc *proc);

/* The key's launcher, if it runs on this machine. */
struct proc *job_key_find_launcher(const char *key, struct proc_table *table);

/* Interned. The machine of the key's launcher; NULL when that is this one, or is not told. */
const char *job_key_remote_host(const char *key);
