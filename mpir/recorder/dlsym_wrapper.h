/* The dlsym that a library gets if it was opened with RTLD_DEEPBIND. It would otherwise call libc's. */
#pragma once

#include "mpir/recorder/compiler.h"

HIDDEN void *dlsym_in_own_scope(void *handle, const char *name);
