/* The commands that replace this process with another program. They return only on failure. */
#pragma once

#include "cli/request.h"

enum exit_status command_run(const struct request *request, GError **error);
enum exit_status command_attach(const struct request *request, GError **error);
enum exit_status command_gdb(const struct request *request, GError **error);
