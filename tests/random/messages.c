/* Point-to-point steps. A message's data follows from its tag. */
#include "interpreter.h"

#include <stdlib.h>

static void finish_send(struct operation *operation, const MPI_Status *status)
{
    if (operation->request != MPI_REQUEST_NULL)
        MPI_Request_free(&operation->request);
    free(operation->data);
}

static void finish_receive(struct operation *operation, const MPI_Status *status)
{
    const char *line = operation->line;
    int cancelled = 0, bytes;
    if (number(line, "unsent")) {
        MPI_Test_cancelled(status, &cancelled);
        require(cancelled, line, "not cancelled");
    } else {
        MPI_Get_count(status, MPI_BYTE, &bytes);
        require(bytes == number(line, "bytes") && status->MPI_TAG == number(line, "tag"), line,
                "wrong status");
        check(line, operation->data, bytes, status->MPI_TAG);
    }
    finish_send(operation, status);
}

static unsigned char *new_message(const char *line)
{
    unsigned char *data = new_buffer((long)number(line, "bytes") * stride_of(line));
    fill(data, number(line, "bytes"), stride_of(line), number(line, "tag"));
    return data;
}

#define BY_MODE(line, standard, synchronous, buffered, ready) \
    (is_kind(line, "synchronous") ? (synchronous) \
     : is_kind(line, "buffered")  ? (buffered) \
     : is_kind(line, "ready")     ? (ready) \
                                  : (standard))

static void send_message(const char *line)
{
    unsigned char *data = new_message(line);
    int bytes = number(line, "bytes"), peer = number(line, "peer"), tag = number(line, "tag");
    if (!number(line, "request")) {
        BY_MODE(line, MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend)
        (data, bytes, type_of(line), peer, tag, comm_of(line));
        free(data);
        return;
    }
    MPI_Request *request = &begin_operation(line, finish_send, data)->request;
    if (number(line, "persistent")) {
        BY_MODE(line, MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init)
        (data, bytes, type_of(line), peer, tag, comm_of(line), request);
        MPI_Start(request);
    } else {
        BY_MODE(line, MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend)
        (data, bytes, type_of(line), peer, tag, comm_of(line), request);
    }
}

static void receive_message(const char *line)
{
    int bytes = number(line, "bytes"), found = 0;
    int peer = number(line, "any_source") ? MPI_ANY_SOURCE : number(line, "peer");
    int tag = number(line, "any_tag") ? MPI_ANY_TAG : number(line, "tag");
    unsigned char *data = new_buffer(bytes);
    MPI_Comm comm = comm_of(line);
    if (number(line, "request")) {
        MPI_Request *request = &begin_operation(line, finish_receive, data)->request;
        if (number(line, "persistent")) {
            MPI_Recv_init(data, bytes, MPI_BYTE, peer, tag, comm, request);
            MPI_Startall(1, request);
        } else {
            MPI_Irecv(data, bytes, MPI_BYTE, peer, tag, comm, request);
        }
        return;
    }
    MPI_Status status;
    if (is_kind(line, "probe"))
        MPI_Probe(peer, tag, comm, &status);
    while (is_kind(line, "iprobe") && !found)
        MPI_Iprobe(peer, tag, comm, &found, &status);
    if (is_kind(line, "mprobe")) {
        MPI_Message message;
        MPI_Mprobe(peer, tag, comm, &message, &status);
        MPI_Mrecv(data, bytes, MPI_BYTE, &message, &status);
    } else {
        MPI_Recv(data, bytes, MPI_BYTE, peer, tag, comm, &status);
    }
    finish_receive(&(struct operation){ MPI_REQUEST_NULL, line, NULL, data }, &status);
}

/* Passes a message on round the communicator. */
static void shift(const char *line)
{
    MPI_Comm comm = comm_of(line);
    int bytes = number(line, "bytes"), tag = number(line, "tag"), size = size_of(comm);
    int next = (rank_in(comm) + 1) % size, previous = (rank_in(comm) + size - 1) % size;
    unsigned char *out = new_message(line), *in = new_buffer(bytes);
    MPI_Status status;
    MPI_Sendrecv(out, bytes, type_of(line), next, tag, in, bytes, MPI_BYTE, previous, tag, comm, &status);
    finish_receive(&(struct operation){ MPI_REQUEST_NULL, line, NULL, in }, &status);
    free(out);
}

/* Sends with one persistent request several times. Its receiver needs none. */
static void send_repeatedly(const char *line)
{
    unsigned char *data = new_message(line);
    MPI_Request request;
    BY_MODE(line, MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init)
    (data, number(line, "bytes"), type_of(line), number(line, "peer"), number(line, "tag"), comm_of(line),
     &request);
    for (int i = 0; i < number(line, "times"); i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    free(data);
}

static void cancel(const char *line)
{
    MPI_Cancel(&operations[number(line, "request")].request);
}

/* Its buffer stays, since the send goes on. */
static void free_request(const char *line)
{
    struct operation *operation = &operations[number(line, "request")];
    if (operation->finish)
        MPI_Request_free(&operation->request);
    operation->finish = NULL;
}

static void flush_buffered_sends(const char *line)
{
    void *buffer;
    int bytes;
    MPI_Buffer_detach(&buffer, &bytes);
    MPI_Buffer_attach(buffer, bytes);
}

const struct step message_steps[] = { { "send", send_message },
                                      { "receive", receive_message },
                                      { "shift", shift },
                                      { "send_repeatedly", send_repeatedly },
                                      { "wait", wait_for_requests },
                                      { "cancel", cancel },
                                      { "free_request", free_request },
                                      { "detach", flush_buffered_sends },
                                      { 0 } };
