/*
 * A job key distinguishes a job's processes from those of every other job in a cluster. It is the launcher's
 * name, a space, and the contact: the address or id that the launcher gave to its daemons. An example is
 * "hydra node1:35679".
 *
 * If the contact is not visible on the launcher's node, the key has the socket to which the daemons
 * connected, as in "openmpi called 10.0.0.1:58829". A launcher with no daemons has its host and pid, as in
 * "openmpi process node1/4711". All returned strings are interned.
 */
#pragma once

#include "mpir/launchers/launcher.h"

/* Reads the key from the command line of a daemon, or of a command that starts one. Returns NULL if none. */
const char *job_key_of_daemon(const struct launcher *launcher, struct proc *proc);

/* Does the same for a job's root. A launcher's key is read from its children. */
const char *job_key_of_root(const struct launcher *launcher, struct proc *root);

/* Make the other two forms. The first returns NULL if no other node is connected to the launcher. */
const char *job_key_from_peers(const struct launcher *launcher, struct proc *root);
const char *job_key_from_pid(const struct launcher *launcher, struct proc *root);

/* Returns NULL if the key names no known launcher. */
const struct launcher *job_key_launcher(const char *key);

bool job_key_matches_daemon(const char *key, struct proc *proc);

/* Returns the launcher's process if it runs on this node, else NULL. */
struct proc *job_key_find_launcher(const char *key, struct proc_table *table);

/* Returns the launcher's host, or NULL if that is this node or the key does not show it. */
const char *job_key_remote_host(const char *key);
