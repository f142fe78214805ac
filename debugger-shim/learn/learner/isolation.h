/* Keeps the learner off the network and the hardware, and its files in its working directory. */
#pragma once

/* Call it before any library is loaded. */
void isolation_init(void);
