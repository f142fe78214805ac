/* Calls serial_mpi.c: as a library, or as a program, which then waits if it has an argument. */
#include "serial_mpi.h"

#include <stdio.h>
#include <unistd.h>

void use_serial_mpi(void)
{
    int mark = MPI_Init(NULL, NULL);
    printf("mark %d, %d arguments in place\n", mark, MPI_Sendrecv(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
    fflush(stdout);
}

int main(int argc, char **argv)
{
    (void)argv;
    use_serial_mpi();
    return argc > 1 ? pause() : 0;
}
