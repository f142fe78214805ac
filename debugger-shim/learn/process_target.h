/* Shows a process to the DLL's code, so that mpiwhy finds the same key for its layout. */
#pragma once

#include "mqd/debugger.h"
#include "target/process.h"

struct debuggee process_target(struct process *process);
