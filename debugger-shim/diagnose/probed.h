/* Messages that a probe has found, and that nothing has received since. */
#pragma once

#include "diagnose/scene.h"

/* The rank's send that a matching probe has taken. Only MPI_Mrecv lets it end. NULL for none. */
const struct need *probed_send(const struct scene *scene, int rank);
