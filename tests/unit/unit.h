/* Each unit test program defines add_tests, and main.c runs what it adds. */
#pragma once

#include <check.h>

void add_tests(TCase *tests);
