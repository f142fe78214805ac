/* Keeps the learner away from the network and the hardware, and keeps its files in its working directory. */
#pragma once

/* Call it before any library is loaded. */
void no_network_init(void);
