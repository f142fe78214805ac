/* Waits and tests on long arrays of requests.
 *
 *   long_arrays change LEVEL   one rank changes its arrays at random, and checks what is marked as awaited
 *   long_arrays hang           two ranks finish some requests, and then wait for any of the rest
 *   long_arrays hang opaque    the same, with a generalized request among them
 */
#include "mpir/recorder/fastpath/request_arrays.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma weak mpiwhy_state

enum { LENGTH = 300, ARRAYS = 3, STEPS = 6000, FINISHED_SEND = -1, TAGS = STEPS * 4 + ARRAYS * LENGTH };

struct array {
    int count;
    MPI_Request requests[LENGTH];
    int tags[LENGTH]; /* 0 for none */
    bool persistent[LENGTH];
};

static struct array arrays[ARRAYS];
static int next_tag = 1, step;

static void require(bool condition, const char *message)
{
    if (!condition) {
        fprintf(stderr, "step %d: %s\n", step, message);
        exit(1);
    }
}

static void post(struct array *array, int i)
{
    int kind = rand() % 8;
    array->tags[i] = kind == 0 ? FINISHED_SEND : next_tag++;
    array->persistent[i] = kind == 1;
    if (kind == 0)
        MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &array->requests[i]);
    else if (kind == 1)
        MPI_Recv_init(NULL, 0, MPI_INT, 0, array->tags[i], MPI_COMM_WORLD, &array->requests[i]);
    else
        MPI_Irecv(NULL, 0, MPI_INT, kind == 2 ? MPI_ANY_SOURCE : 0, array->tags[i], MPI_COMM_WORLD,
                  &array->requests[i]);
    if (kind == 1)
        MPI_Start(&array->requests[i]);
}

static void satisfy(const struct array *array, int i)
{
    if (array->tags[i] > 0)
        MPI_Send(NULL, 0, MPI_INT, 0, array->tags[i], MPI_COMM_WORLD);
}

static void note_end(struct array *array, int i)
{
    if (array->persistent[i] && rand() % 2) {
        MPI_Start(&array->requests[i]);
        return;
    }
    if (array->persistent[i])
        MPI_Request_free(&array->requests[i]);
    array->tags[i] = array->persistent[i] = 0;
}

static void move(struct array *to, int i, struct array *from, int j)
{
    to->requests[i] = from->requests[j];
    to->tags[i] = from->tags[j];
    to->persistent[i] = from->persistent[j];
}

static void swap(struct array *one, int i, struct array *other, int j)
{
    static struct array temporary;
    move(&temporary, 0, one, i);
    move(one, i, other, j);
    move(other, j, &temporary, 0);
}

static void change(struct array *array)
{
    int i = rand() % array->count, index, count, indices[LENGTH];
    struct array *other = &arrays[rand() % ARRAYS];
    if (!array->tags[i] && rand() % 2 && array->count > 2) {
        for (array->count--; i < array->count; i++)
            move(array, i, array, i + 1);
        return;
    }
    if (!array->tags[i]) {
        post(array, i);
        return;
    }
    switch (rand() % 8) {
    case 0:
        swap(array, i, other, rand() % other->count);
        break;
    case 1:
        satisfy(array, i);
        MPI_Wait(&array->requests[i], MPI_STATUS_IGNORE);
        note_end(array, i);
        break;
    case 2:
        if (array->tags[i] > 0 && !array->persistent[i])
            MPI_Cancel(&array->requests[i]);
        else
            satisfy(array, i);
        /* fall through */
    case 3:
        MPI_Testsome(array->count, array->requests, &count, indices, MPI_STATUSES_IGNORE);
        for (int nth = 0; nth < count; nth++)
            note_end(array, indices[nth]);
        break;
    case 4:
    case 5:
        satisfy(array, i);
        MPI_Waitany(array->count, array->requests, &index, MPI_STATUS_IGNORE);
        note_end(array, index);
        break;
    default:
        if (array->count < LENGTH)
            post(array, array->count++);
    }
}

/* Ends what can end, so that the last poll fails. */
static void finish_ready(struct array *array)
{
    for (int index, flag = 1; flag;) {
        MPI_Testany(array->count, array->requests, &index, &flag, MPI_STATUS_IGNORE);
        if (flag && index == MPI_UNDEFINED)
            return;
        if (flag)
            note_end(array, index);
    }
}

static bool is_awaited(const mpiwhy_operation *operation)
{
    const mpiwhy_thread_row *thread = &mpiwhy_state.threads->row;
    uint64_t serial = operation->array ? operation->array->serial : operation->waiter_serial;
    return operation->row.waiter == thread->tid && serial == thread->serial;
}

static void check(struct array *array)
{
    static int step_of_tag[TAGS];
    int flag, wanted = 0;
    finish_ready(array);
    MPI_Barrier(MPI_COMM_SELF); /* forgets what was polled so far */
    MPI_Testall(array->count, array->requests, &flag, MPI_STATUSES_IGNORE);
    for (int i = 0; i < array->count; i++) {
        step_of_tag[array->tags[i]] = step;
        wanted += array->tags[i] > 0;
    }
    for (const mpiwhy_operation *operation = mpiwhy_state.operations; operation;
         operation = operation->next) {
        if (operation->row.kind != OPERATION_RECEIVE)
            continue;
        require(is_awaited(operation) == (step_of_tag[operation->row.tag] == step),
                "a receive has a wrong mark");
        wanted -= is_awaited(operation);
    }
    require(wanted == 0, "a receive is not in the record");
}

static void change_and_check(void)
{
    require(&mpiwhy_state, "there is no recorder");
    for (struct array *array = arrays; array < arrays + ARRAYS; array++)
        while (array->count < LENGTH / (1 + 7 * (array - arrays)))
            post(array, array->count++);
    for (step = 1; step <= STEPS; step++) {
        struct array *array = &arrays[rand() % ARRAYS];
        for (int changes = rand() % 4; changes > 0; changes--)
            change(array);
        finish_ready(array);
        if (rand() % 2)
            check(&arrays[rand() % ARRAYS]);
    }
    for (struct array *array = arrays; array < arrays + ARRAYS; array++) {
        for (int i = 0; i < array->count; i++)
            satisfy(array, i);
        MPI_Waitall(array->count, array->requests, MPI_STATUSES_IGNORE);
    }
    require(!mpiwhy_state.operations, "something is still pending");
}

static int ignore(void)
{
    return MPI_SUCCESS;
}

/* The receive with the last tag is in no wait. */
static void hang(bool with_opaque)
{
    enum { FINISHED = 10 };
    MPI_Request *requests = arrays->requests, aside;
    int rank, index;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int tag = 0; tag <= LENGTH; tag++)
        MPI_Irecv(NULL, 0, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD, tag < LENGTH ? &requests[tag] : &aside);
    for (int tag = 0; tag < FINISHED; tag++) {
        MPI_Send(NULL, 0, MPI_INT, 1 - rank, tag, MPI_COMM_WORLD);
        MPI_Waitany(LENGTH, requests, &index, MPI_STATUS_IGNORE);
    }
    if (with_opaque)
        MPI_Grequest_start((void *)ignore, (void *)ignore, (void *)ignore, NULL, &requests[0]);
    fputs("ready\n", stderr);
    MPI_Waitany(LENGTH, requests, &index, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int provided;
    bool has_threads = argc > 2 && strcmp(argv[2], "multiple") == 0;
    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    if (strcmp(argv[1], "hang") == 0)
        hang(argc > 2);
    else
        change_and_check();
    return MPI_Finalize();
}
