/* Reads the script, and runs it from MPI_Init to MPI_Finalize. */
#include "interpreter.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINES = 8192, WRONG_RESULT = 3, BSEND_BYTES = 4 << 20 };

MPI_Comm comms[SLOTS];
static char *lines[MOST_LINES];
static int next_line[SLOTS]; /* by thread */
static int world_rank;
static MPI_Datatype every_other_byte;
static bool has_begun_finalize;

static const char *value_of(const char *line, const char *name)
{
    char key[32];
    int length = snprintf(key, sizeof key, " %s=", name);
    const char *found = strstr(line, key);
    return found ? found + length : "";
}

int number(const char *line, const char *name)
{
    return atoi(value_of(line, name));
}

static bool starts_with_word(const char *text, const char *word)
{
    return strncmp(text, word, strlen(word)) == 0 && strchr(" \n", text[strlen(word)]);
}

bool is_kind(const char *line, const char *kind)
{
    return starts_with_word(value_of(line, "kind"), kind);
}

MPI_Comm comm_of(const char *line)
{
    return comms[number(line, "comm")];
}

int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

void fail(const char *line, const char *what)
{
    fprintf(stderr, "%s at: %s", what, line);
    _exit(WRONG_RESULT);
}

unsigned char *new_buffer(long bytes)
{
    unsigned char *data = calloc(bytes + 1, 1);
    require(data, "new_buffer\n", "no memory");
    return data;
}

unsigned char pattern(int key, long index)
{
    return (unsigned char)(1 + 37 * key + index + (index >> 8));
}

void fill(unsigned char *data, long bytes, int stride, int key)
{
    for (long i = 0; i < bytes; i++)
        data[i * stride] = pattern(key, i);
}

void check(const char *line, const unsigned char *data, long bytes, int key)
{
    unsigned char difference = 0;
    for (long i = 0; i < bytes; i++)
        difference |= data[i] ^ pattern(key, i);
    require(difference == 0, line, "wrong data");
}

int stride_of(const char *line)
{
    return number(line, "slow") ? 2 : 1;
}

MPI_Datatype type_of(const char *line)
{
    return number(line, "slow") ? every_other_byte : MPI_BYTE;
}

static void pause_for(const char *line)
{
    usleep(1000 * number(line, "ms"));
}

static void await_outage(const char *line)
{
    while (access("outage.begun", F_OK) != 0)
        usleep(1000);
}

/* tests/healthy/outage.sh does it. */
static void cut_network(const char *line)
{
    FILE *request = fopen("outage", "r+");
    require(request, line, "no outage.sh");
    fprintf(request, "%g\n", number(line, "ms") / 1000.0);
    fclose(request);
    await_outage(line);
}

/* The tail call leaves no frame of the program's on the stack. */
static int sleep_on_delete(MPI_Comm comm, int key, void *microseconds, void *extra)
{
    return usleep((uintptr_t)microseconds);
}

static int run_rest_on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    run_thread(0);
    return MPI_SUCCESS;
}

static void call_in_finalize(MPI_Comm_delete_attr_function *callback, uintptr_t value)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, (void *)value);
}

/* The thread's later steps run in a callback, after one that sleeps. */
static void finalize_around_rest(const char *line)
{
    call_in_finalize(run_rest_on_delete, 0);
    call_in_finalize(sleep_on_delete, 1000 * (uintptr_t)number(line, "ms"));
    has_begun_finalize = true;
    MPI_Finalize();
}

static void run_step(const char *name, const char *line)
{
    static const struct step own_steps[] = { { "pause", pause_for },
                                             { "outage", cut_network },
                                             { "await_outage", await_outage },
                                             { "finalize", finalize_around_rest },
                                             { 0 } };
    static const struct step *const lists[] = { own_steps,  message_steps, collective_steps,   window_steps,
                                                file_steps, thread_steps,  communicator_steps, NULL };
    for (const struct step *const *list = lists; *list; list++) {
        for (const struct step *step = *list; step->name; step++) {
            if (starts_with_word(name, step->name)) {
                step->run(line);
                return;
            }
        }
    }
    fail(line, "no such step");
}

void run_thread(int thread)
{
    while (lines[next_line[thread]]) {
        char *line = lines[next_line[thread]++], *rest;
        if (strtol(line, &rest, 10) == world_rank && strtol(rest, &rest, 10) == thread)
            run_step(rest + 1, line);
    }
}

/* Returns its first line, which describes the job. */
static const char *read_script(const char *path)
{
    FILE *script = fopen(path, "r");
    require(script, path, "no script");
    char *first = NULL;
    require(getline(&first, &(size_t){ 0 }, script) > 0, path, "an empty script");
    for (int i = 0;; i++) {
        require(i < MOST_LINES, path, "too many lines");
        if (getline(&lines[i], &(size_t){ 0 }, script) < 0) {
            lines[i] = NULL;
            break;
        }
    }
    fclose(script);
    return first;
}

int main(int argc, char **argv)
{
    const char *job = read_script(argv[1]);
    int wanted = number(job, "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, provided;
    MPI_Init_thread(&argc, &argv, wanted, &provided);
    require(provided >= wanted, job, "no threads");
    comms[0] = MPI_COMM_WORLD;
    world_rank = rank_in(MPI_COMM_WORLD);
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &every_other_byte);
    MPI_Type_commit(&every_other_byte);
    MPI_Buffer_attach(new_buffer(BSEND_BYTES), BSEND_BYTES);
    run_thread(0);
    if (!has_begun_finalize)
        MPI_Finalize();
    printf("rank %d is done\n", world_rank);
    return 0;
}
