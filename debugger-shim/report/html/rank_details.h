/* The page's tables of each rank's error and variables. These may differ on every rank, so they have a size
 * limit of their own, and take no room from the queues. */
#pragma once

#include "diagnose/wait_state.h"
#include "report/html/locations.h"

/* Adds "details" to the page, for the `priority` ranks and for as many of the lowest ranks as fit. */
void rank_details_put(const struct wait_state *state, const rankset *priority, struct locations *locations,
                      json_t *page);
