/* A small file can stand for a huge job, and GLib aborts when memory runs out. So this program has allocation
 * functions of its own, which end it at the first failure with one line and status 2. */
#pragma once

/* Lets failures through again, for a command that reads live jobs: elfutils and the DLLs can do without. */
void memory_allow_failures(void);

/* Makes the limit of our control group, at which Linux would kill us, into one at which allocations fail. */
void memory_heed_control_group(void);

/* Takes the stack's memory while there still is some. */
void memory_reserve_stack(void);
