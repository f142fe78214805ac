/* Loops of small MPI calls between two ranks. They call through a table, so one job can time two ways. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#define LOOP_CALLS(X) X(Send) X(Recv) X(Isend) X(Irecv) X(Waitall) X(Testany) X(Allreduce)

struct calls {
#define DECLARE(name) __typeof__(MPI_##name) *(name);
    LOOP_CALLS(DECLARE)
};

enum { WINDOW = 64 };
enum { TAG_DATA, TAG_ACK, TAG_NEVER_SENT };

/* Each makes `count` messages, polls or reductions, and says whether what arrived was right. */
typedef bool loop(const struct calls *mpi, int rank, long count);

static bool ping_pong(const struct calls *mpi, int rank, long count)
{
    long ball = 0;
    for (long turn = 0; turn < count; turn++) {
        if (turn % 2 == rank) {
            ball++;
            mpi->Send(&ball, 1, MPI_LONG, 1 - rank, TAG_DATA, MPI_COMM_WORLD);
        } else {
            mpi->Recv(&ball, 1, MPI_LONG, 1 - rank, TAG_DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    return ball == count;
}

/* Rank 1 acknowledges each window of messages. */
static bool stream(const struct calls *mpi, int rank, long count)
{
    long numbers[WINDOW], sum = 0;
    MPI_Request requests[WINDOW];
    for (long first = 0; first < count; first += WINDOW) {
        int window = count - first < WINDOW ? (int)(count - first) : WINDOW;
        for (int i = 0; i < window; i++) {
            numbers[i] = rank == 0 ? first + i : 0;
            if (rank == 0)
                mpi->Isend(&numbers[i], 1, MPI_LONG, 1, TAG_DATA, MPI_COMM_WORLD, &requests[i]);
            else
                mpi->Irecv(&numbers[i], 1, MPI_LONG, 0, TAG_DATA, MPI_COMM_WORLD, &requests[i]);
        }
        mpi->Waitall(window, requests, MPI_STATUSES_IGNORE);
        if (rank == 0)
            mpi->Recv(NULL, 0, MPI_LONG, 1, TAG_ACK, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        else
            mpi->Send(NULL, 0, MPI_LONG, 0, TAG_ACK, MPI_COMM_WORLD);
        for (int i = 0; i < window; i++)
            sum += numbers[i];
    }
    return sum == count * (count - 1) / 2;
}

static bool failing_poll(const struct calls *mpi, int rank, long count)
{
    long cell;
    int index, done = 0;
    MPI_Request request;
    MPI_Status status;
    mpi->Irecv(&cell, 1, MPI_LONG, 1 - rank, TAG_NEVER_SENT, MPI_COMM_WORLD, &request);
    for (long i = 0; i < count && !done; i++)
        mpi->Testany(1, &request, &index, &done, &status);
    MPI_Cancel(&request);
    mpi->Waitall(1, &request, &status);
    return !done;
}

/* As in hpcc's RandomAccess, a poll follows each random update, and so a branch that cannot be predicted. */
static bool poll_between_updates(const struct calls *mpi, int rank, long count)
{
    enum { TABLE_WORDS = 1 << 20, BUCKET_WORDS = 1024 };
    static volatile unsigned long table[TABLE_WORDS], bucket[BUCKET_WORDS];
    static unsigned long random = 1;
    long cell;
    int index, done = 0;
    MPI_Request request;
    MPI_Status status;
    mpi->Irecv(&cell, 1, MPI_LONG, MPI_ANY_SOURCE, TAG_NEVER_SENT, MPI_COMM_WORLD, &request);
    for (long i = 0; i < count && !done; i++) {
        mpi->Testany(1, &request, &index, &done, &status);
        random = random * 6364136223846793005U + 1;
        if ((int)(random >> 63) == rank)
            table[(random >> 32) % TABLE_WORDS] ^= random;
        else
            bucket[i % BUCKET_WORDS] = random;
    }
    MPI_Cancel(&request);
    mpi->Waitall(1, &request, &status);
    return !done;
}

static bool reduce(const struct calls *mpi, int rank, long count)
{
    long own = rank, sum = 0, total = 0;
    for (long i = 0; i < count; i++, total += sum)
        mpi->Allreduce(&own, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return total == count;
}
