/* Decides whether we may load a library that an inspected process names, and so run its code as our user. */
#pragma once

#include "target/process.h"

/* Passes when the process, the file and the directories above it belong to the invoking user or to root, and
 * not everyone can change them. Otherwise fails with ERROR_DENIED, or ERROR_FAILED for a missing file. */
bool trusted_code_check(const struct process *process, const char *path, GError **error);

/* Whether the live process belongs to the invoking user or to root. */
bool trusted_code_has_trusted_owner(pid_t pid);
