#include "mpir/recorder/groups.h"

#include "mpir/recorder/private_heap.h"
#include "mpir/recorder/state.h"

#include <string.h>

enum { MAX_SESSIONS = 16 };

static bool world_open;
static word sessions[MAX_SESSIONS];
static size_t session_count;

void groups_world_started(void)
{
    world_open = true;
}

void groups_world_ended(void)
{
    world_open = false;
}

void groups_session_started(word session)
{
    state_lock();
    if (session_count < MAX_SESSIONS)
        sessions[session_count++] = session;
    else
        state_set_flag(PROCESS_LOST_TRACK);
    state_unlock();
}

void groups_session_ended(word session)
{
    state_lock();
    for (size_t i = 0; i < session_count; i++)
        if (sessions[i] == session)
            sessions[i] = sessions[--session_count];
    state_unlock();
}

bool groups_have_world(void)
{
    return world_open || session_count > 0;
}

bool groups_have_session(void)
{
    return session_count > 0;
}

static bool open_world_group(word *ret)
{
    if (world_open)
        return mpi.Comm_group(abi.comm_world, ret) == MPI_SUCCEEDED;
    return session_count > 0 && mpi.Group_from_session_pset(sessions[0], "mpi://WORLD", ret) == MPI_SUCCEEDED;
}

static int *translate(word group, word into, int *count_ret)
{
    int count = 0;
    if (!group || group == abi.group_null || mpi.Group_size(group, &count) != MPI_SUCCEEDED)
        return NULL;
    int *ranks = private_heap_alloc(2 * (size_t)count * sizeof *ranks);
    if (!ranks)
        return NULL;
    int *positions = ranks + count;
    for (int i = 0; i < count; i++)
        positions[i] = i;
    if (count > 0 && mpi.Group_translate_ranks(group, count, positions, into, ranks) != MPI_SUCCEEDED) {
        private_heap_free(ranks);
        return NULL;
    }
    *count_ret = count;
    return ranks;
}

static struct record_run *copy_runs(const struct members *members, const struct record_run *runs, size_t more)
{
    struct record_run *copy = private_heap_alloc((members->run_count + more) * sizeof *copy);
    return copy && members->run_count ? memcpy(copy, runs, members->run_count * sizeof *copy) : copy;
}

static bool add_runs(struct members *members, const int *ranks, int count)
{
    struct record_run *runs = copy_runs(members, members->runs, count);
    if (!runs)
        return false;
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        int32_t rank = ranks[i] == MPI_RANK_UNDEFINED ? RECORD_NONE : ranks[i];
        members->has_other_world |= rank == RECORD_NONE;
        hash = record_hash(hash ^ (uint32_t)rank);
        if (i == 0 || !record_run_extend(&runs[members->run_count - 1], rank))
            runs[members->run_count++] = (struct record_run){ rank, 0, 1 };
    }
    members->hash += hash;
    private_heap_free(members->runs);
    members->runs = copy_runs(members, runs, 0);
    private_heap_free(runs);
    return members->runs;
}

static bool add_group(struct members *members, word group, word world, int32_t *size_ret)
{
    int *ranks = translate(group, world, size_ret);
    bool added = ranks && add_runs(members, ranks, *size_ret);
    private_heap_free(ranks);
    return added;
}

struct members members_of_groups(word local, word remote)
{
    struct members members = { 0 };
    word world = 0;
    if (!open_world_group(&world))
        return (struct members){ .unknown = true };
    bool read = add_group(&members, local, world, &members.size) &&
                mpi.Group_rank(local, &members.local_rank) == MPI_SUCCEEDED &&
                (remote == abi.group_null || add_group(&members, remote, world, &members.remote_size));
    mpi.Group_free(&world);
    if (read)
        return members;
    private_heap_free(members.runs);
    return (struct members){ .unknown = true };
}

struct members members_of_comm(word comm)
{
    word local = 0, remote = abi.group_null;
    int inter = 0;
    if (mpi.Comm_test_inter(comm, &inter) != MPI_SUCCEEDED || mpi.Comm_group(comm, &local) != MPI_SUCCEEDED)
        return (struct members){ .unknown = true };
    struct members members = { .unknown = true };
    if (!inter || mpi.Comm_remote_group(comm, &remote) == MPI_SUCCEEDED)
        members = members_of_groups(local, remote);
    mpi.Group_free(&local);
    if (remote != abi.group_null)
        mpi.Group_free(&remote);
    return members;
}

struct members members_of_run(struct record_run run, int32_t local_rank)
{
    struct record_run *runs = private_heap_alloc(sizeof *runs);
    if (!runs)
        return (struct members){ .unknown = true };
    *runs = run;
    uint64_t hash = record_hash(record_hash(record_hash(run.first) ^ (uint32_t)run.stride) ^ run.count);
    return (struct members){
        .runs = runs, .run_count = 1, .size = run.count, .local_rank = local_rank, .hash = hash
    };
}

int *groups_ranks_in_window(word group, word win, int *count_ret)
{
    word window_group = 0;
    if (mpi.Win_get_group(win, &window_group) != MPI_SUCCEEDED)
        return NULL;
    int *ranks = translate(group, window_group, count_ret);
    mpi.Group_free(&window_group);
    return ranks;
}
