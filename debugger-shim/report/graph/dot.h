/* Prints the wait-for graph of a diagnosis in Graphviz's DOT language, for `mpiwhy --dot`. */
#pragma once

#include "diagnose/diagnose.h"

#include <stdio.h>

void report_dot(const struct diagnosis *diagnosis, FILE *out);
