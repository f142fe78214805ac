/* The commands that replace this process with another program. They return only on failure. */
#pragma once

#include "cli/args.h"

enum exit_status command_run(const struct cli_args *args, GError **error);
enum exit_status command_attach(const struct cli_args *args, GError **error);
enum exit_status command_gdb(const struct cli_args *args, GError **error);
