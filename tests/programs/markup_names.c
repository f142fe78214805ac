/* Hangs on communicators whose names mean something to HTML, JSON, DOT and a terminal. Needs 4 ranks. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    char text[] = { 'p', 'a', 'y', 'r', 'o', 'l', 'l', 0 };
    MPI_Comm markup, quoted;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &markup);
    MPI_Comm_dup(MPI_COMM_WORLD, &quoted);
    MPI_Comm_set_name(markup, "</script><b>");
    MPI_Comm_set_name(quoted, "\"]; \\N &lt; <!--<script> @@data@@ \033[2J\n\xff\\");
    if (rank == 0)
        MPI_Send(text, sizeof text, MPI_CHAR, 1, 7, markup);
    if (rank == 2)
        MPI_Send(text, sizeof text, MPI_CHAR, 3, 9, quoted);
    if (rank == 1)
        MPI_Recv(text, sizeof text, MPI_CHAR, 0, 8, markup, MPI_STATUS_IGNORE);
    MPI_Barrier(quoted);
    MPI_Finalize();
    return 0;
}
