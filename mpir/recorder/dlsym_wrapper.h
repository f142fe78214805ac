/* Our entry point for a library that was opened with RTLD_DEEPBIND, whose dlsym would be libc's. */
#pragma once

#include "mpir/recorder/compiler.h"

HIDDEN void *dlsym_in_own_scope(void *handle, const char *name);
