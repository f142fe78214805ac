/* A small file can stand for a huge job, and GLib aborts when memory runs out. So this program has allocation
 * functions of its own, which end it at the first failure with one line and status 2. */
#pragma once

/* Lets failures through again, for a command that reads live jobs: elfutils and the DLLs can do without. */
void out_of_memory_allow(void);

/* Makes the limit of our control group, at which Linux would kill us, into one at which allocations fail. */
void out_of_memory_apply_cgroup_limit(void);

/* Takes the stack's memory while there still is some. */
void out_of_memory_reserve_stack(void);
