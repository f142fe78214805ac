/* Merges the recorder's view of a rank with the MPI library's, so that each operation appears once. */
#pragma once

#include "mqd/view.h"

/* Adds to the recorder's view, and leaves the library's empty. */
void merge_views(struct view *recorded, struct view *library);
