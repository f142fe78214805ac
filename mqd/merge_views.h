/* Makes one view of what the recorder and the library know, in which each message appears once. */
#pragma once

#include "mqd/view.h"

/* Adds to the recorder's view, and leaves the library's empty. */
void merge_views(struct view *recorded, struct view *library);
