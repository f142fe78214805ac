/* The memfd in which exiting ranks leave their last records. mpir/exit_protocol.h has its format. */
#pragma once

struct exit_file {
    int descriptor; /* -1 when there is none */
    const char *name; /* interned: the value of EXIT_RECORDS_VARIABLE; NULL when there is none */
};

struct exit_file exit_file_open(void);

/* Empties a file that the earlier jobs of a script have nearly filled. */
void exit_file_make_room(const struct exit_file *file);
