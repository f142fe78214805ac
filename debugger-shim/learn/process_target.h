/* Shows a process to the DLL's code, so that mpiwhy can ask what the DLL would lack. */
#pragma once

#include "mqd/debugger.h"
#include "target/process.h"

struct target process_target(struct process *process);
