/* A library that leaves a file in DIRECTORY, named for the user who loads it. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#ifndef DIRECTORY
#define DIRECTORY "."
#endif

__attribute__((constructor)) static void leave_mark(void)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/ran-as.%u", DIRECTORY, geteuid());
    close(open(path, O_WRONLY | O_CREAT, 0600));
}
