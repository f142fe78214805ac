/*
 * The message-queue DLL of library.c. For the rank in FAKE_MPI_VICTIM it misbehaves as FAKE_MPI_FAULT says.
 * When it begins to list a queue, it creates the file FAKE_MPI_MARK and waits for the file FAKE_MPI_AWAIT.
 */
#include "mqd/mqs.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FAKE_MPI_ERROR = mqs_first_user_code };

static const mqs_image_callbacks *image_calls;
static const mqs_process_callbacks *process_calls;
static mqs_image *the_image;
static mqs_type *request_type;
static mqs_taddr_t queue, cursor;
static int rank, wanted_kind;

static bool has_fault(const char *fault)
{
    const char *chosen = getenv("FAKE_MPI_FAULT"), *victim = getenv("FAKE_MPI_VICTIM");
    return chosen && strcmp(chosen, fault) == 0 && (!victim || strtol(victim, NULL, 10) == rank);
}

static int offset_of(char *field)
{
    return image_calls->mqs_field_offset_fp(request_type, field);
}

static unsigned long fetch(mqs_process *process, mqs_taddr_t address, int size)
{
    unsigned long value = 0;
    if (process_calls->mqs_fetch_data_fp(process, address, size, &value) != mqs_ok)
        abort();
    return value;
}

char *mqs_version_string(void)
{
    return "fake_mpi";
}

int mqs_version_compatibility(void)
{
    return MQS_INTERFACE_COMPATIBILITY + has_fault("version");
}

int mqs_dll_taddr_width(void)
{
    return sizeof(mqs_taddr_t);
}

char *mqs_dll_error_string(int code)
{
    return code == FAKE_MPI_ERROR ? "the fake MPI is broken" : "no information";
}

void mqs_setup_basic_callbacks(const mqs_basic_callbacks *callbacks)
{
}

int mqs_setup_image(mqs_image *image, const mqs_image_callbacks *callbacks)
{
    the_image = image;
    image_calls = callbacks;
    return mqs_ok;
}

int mqs_image_has_queues(mqs_image *image, char **message)
{
    *message = "%s lacks\nthe fake MPI's types";
    request_type = image_calls->mqs_find_type_fp(image, "fake_mpi_request_t", mqs_lang_c);
    if (!request_type || image_calls->mqs_find_symbol_fp(image, "fake_mpi_queue", &queue) != mqs_ok)
        return FAKE_MPI_ERROR;
    bool is_last = image_calls->mqs_sizeof_fp(request_type) == offset_of("next") + (int)sizeof(void *);
    return is_last && offset_of("absent") == -1 && offset_of("buffer.absent") == -1 ? mqs_ok : FAKE_MPI_ERROR;
}

int mqs_setup_process(mqs_process *process, const mqs_process_callbacks *callbacks)
{
    process_calls = callbacks;
    rank = callbacks->mqs_get_global_rank_fp(process);
    return mqs_ok;
}

int mqs_process_has_queues(mqs_process *process, char **message)
{
    return mqs_ok;
}

int mqs_update_communicator_list(mqs_process *process)
{
    return mqs_ok;
}

int mqs_setup_communicator_iterator(mqs_process *process)
{
    return has_fault("no-communicators") ? mqs_end_of_list : mqs_ok;
}

int mqs_get_communicator(mqs_process *process, mqs_communicator *ret)
{
    *ret = (mqs_communicator){ .unique_id = 1, .local_rank = rank, .size = 3, .name = "MPI_COMM_WORLD" };
    return mqs_ok;
}

int mqs_next_communicator(mqs_process *process)
{
    return has_fault("endless-communicators") ? mqs_ok : mqs_end_of_list;
}

int mqs_setup_operation_iterator(mqs_process *process, int op_class)
{
    char *kinds[] = { "FAKE_MPI_SEND:value", "FAKE_MPI_RECEIVE:value", "FAKE_MPI_UNEXPECTED:value" };
    mqs_type *kind = image_calls->mqs_find_type_fp(the_image, "fake_mpi_kind", mqs_lang_c);
    wanted_kind = image_calls->mqs_field_offset_fp(kind, kinds[op_class]);
    cursor = fetch(process, queue, sizeof cursor);
    const char *mark = getenv("FAKE_MPI_MARK"), *awaited = getenv("FAKE_MPI_AWAIT");
    if (mark)
        close(creat(mark, 0600));
    while (awaited && access(awaited, F_OK) != 0)
        usleep(1000);
    puts("DLLs like to print");
    fflush(stdout);
    return mqs_ok;
}

/* Only once something has been listed, so that a part could be mistaken for the complete list. */
static int end_list(void)
{
    if (has_fault("crash"))
        raise(SIGSEGV);
    if (has_fault("exit"))
        exit(0);
    while (has_fault("loop"))
        continue;
    while (has_fault("sleep"))
        pause();
    return has_fault("error") ? FAKE_MPI_ERROR : has_fault("endless-list") ? mqs_ok : mqs_end_of_list;
}

int mqs_next_operation(mqs_process *process, mqs_pending_operation *ret)
{
    while (cursor) {
        mqs_taddr_t request = cursor;
        cursor = fetch(process, request + offset_of("next"), sizeof cursor);
        if ((int)fetch(process, request + offset_of("kind"), sizeof(int)) != wanted_kind)
            continue;
        unsigned long bits = fetch(process, request + offset_of("device.match.tag"), sizeof bits);
        ret->desired_tag =
            bits >> offset_of("device.match.tag:bit") & ((1UL << offset_of("device.match.tag:width")) - 1);
        ret->desired_local_rank = ret->desired_global_rank =
            fetch(process, request + offset_of("peer"), sizeof(int));
        ret->desired_length = fetch(process, request + offset_of("buffer.bytes"), sizeof(long));
        ret->buffer = fetch(process, request + offset_of("buffer.start"), sizeof(void *));
        return mqs_ok;
    }
    return end_list();
}

void mqs_destroy_process_info(mqs_process_info *info)
{
}

void mqs_destroy_image_info(mqs_image_info *info)
{
}
