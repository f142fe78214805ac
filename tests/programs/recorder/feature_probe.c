/* Asks in every way whether some of MPI's functions exist: as a program, or as a library through `probe`. */
#include <dlfcn.h>
#include <stdio.h>

extern __attribute__((weak)) int MPI_Send(void), MPI_Send_c(void), PMPI_Buffer_flush(void), mpi_send_(void);

static void look_up(const char *scope, void *handle, const char *name)
{
    dlerror();
    int found = dlsym(handle, name) != NULL;
    printf("%s %s: found %d, error %d\n", scope, name, found, dlerror() != NULL);
}

void probe(void)
{
    static int (*volatile in_table)(void) = MPI_Send_c;
    printf("weak: %d %d %d %d %d\n", !!MPI_Send, !!MPI_Send_c, !!in_table, !!PMPI_Buffer_flush, !!mpi_send_);
    const char *names[] = { "MPI_Send", "MPI_Send_c", "PMPI_Buffer_flush", "mpi_send_", "MPI_Wtime", "puts" };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        look_up("default", RTLD_DEFAULT, names[i]);
        look_up("next", RTLD_NEXT, names[i]);
        look_up("program", dlopen(NULL, RTLD_LAZY), names[i]);
    }
}

int main(void)
{
    probe();
    return 0;
}
