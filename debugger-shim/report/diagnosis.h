/* The verdict and its findings, as text or as JSON. */
#pragma once

#include "diagnose/diagnose.h"
#include "report/report.h"

void report_diagnosis(const struct diagnosis *diagnosis, const struct report_options *options);
