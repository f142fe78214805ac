/* The ways to wait for nonblocking operations. */
#include "interpreter.h"

#include <stdlib.h>
#include <string.h>

struct operation operations[SLOTS];

struct operation *begin_operation(const char *line, void (*finish)(struct operation *, const MPI_Status *),
                                  void *data)
{
    struct operation *operation = &operations[number(line, "request")];
    *operation = (struct operation){ MPI_REQUEST_NULL, line, finish, data };
    return operation;
}

/* Makes one call, and returns how many requests it completed. */
static int complete_some(const char *line, int count, MPI_Request *requests, int *indices,
                         MPI_Status *statuses)
{
    int done = 1;
    for (int i = 0; i < count; i++)
        indices[i] = i;
    if (is_kind(line, "wait"))
        MPI_Wait(requests, statuses);
    else if (is_kind(line, "test"))
        MPI_Test(requests, &done, statuses);
    else if (is_kind(line, "waitany"))
        MPI_Waitany(count, requests, indices, statuses);
    else if (is_kind(line, "testany"))
        MPI_Testany(count, requests, indices, &done, statuses);
    else if (is_kind(line, "waitsome"))
        MPI_Waitsome(count, requests, &done, indices, statuses);
    else if (is_kind(line, "testall"))
        MPI_Testall(count, requests, &done, statuses);
    else
        MPI_Waitall(count, requests, statuses);
    return is_kind(line, "waitall") || is_kind(line, "testall") ? done * count : done;
}

/* Appends the unfinished operations of a list such as ` for=3,4`. */
static int list_unfinished(const char *line, const char *key, struct operation **list, int count)
{
    char *at = strstr(line, key);
    for (at = at ? at + strlen(key) - 1 : NULL; at && (*at == '=' || *at == ',');) {
        struct operation *operation = &operations[strtol(at + 1, &at, 10)];
        if (operation->finish)
            list[count++] = operation;
    }
    return count;
}

/* Ends once the requests in `for` have. Those in `beside` are passed too, and may never end. */
void wait_for_requests(const char *line)
{
    struct operation *list[SLOTS];
    MPI_Request requests[SLOTS];
    MPI_Status statuses[SLOTS];
    int indices[SLOTS] = { 0 };
    for (int count; (count = list_unfinished(line, " for=", list, 0)) > 0;) {
        count = list_unfinished(line, " beside=", list, count);
        for (int i = 0; i < count; i++)
            requests[i] = list[i]->request;
        int done = complete_some(line, count, requests, indices, statuses);
        for (int i = 0; i < done; i++) {
            struct operation *operation = list[indices[i]];
            operation->request = requests[indices[i]];
            require(operation->finish, line, "a request that ended twice");
            operation->finish(operation, &statuses[i]);
            operation->finish = NULL;
        }
    }
}
