#pragma once

enum { SERIAL_MARK = 42 };

int MPI_Init(int *argc, char ***argv);

/* Returns how many of its arguments equal their position, from 1. */
int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,
                 long l);
