#include "mpir/launchers/task_to_rank.h"

#include "common/foreach.h"

enum { NO_TASK = -1, SEVERAL_TASKS = -2 };

struct task_rank {
    pid_t pid; /* 0 if the rank is unknown */
    struct mpi_rank mpi_rank;
};

struct rank_order {
    GArray *by_task; /* of struct task_rank */
};

struct rank_order *rank_order_new(void)
{
    struct rank_order *order = g_new0(struct rank_order, 1);
    order->by_task = g_array_new(FALSE, TRUE, sizeof(struct task_rank));
    return order;
}

void rank_order_free(struct rank_order *order)
{
    g_array_unref(order->by_task);
    g_free(order);
}

static const struct job_rank *task_at(const struct job *job, guint task)
{
    return &g_array_index(job->ranks, struct job_rank, task);
}

void rank_order_set(struct rank_order *order, const struct job *job, guint task, struct mpi_rank mpi_rank)
{
    if (mpi_rank.rank < 0)
        return;
    g_array_set_size(order->by_task, MAX(order->by_task->len, task + 1));
    g_array_index(order->by_task, struct task_rank, task) =
        (struct task_rank){ task_at(job, task)->id.pid, mpi_rank };
}

/* Spawned worlds move up in the table as earlier ones end, so there only the pid ties a rank to its task. */
struct mpi_rank rank_order_get(const struct rank_order *order, const struct job *job, guint task)
{
    const struct job_rank *listed = task_at(job, task);
    const struct task_rank *known =
        task < order->by_task->len ? &g_array_index(order->by_task, struct task_rank, task) : NULL;
    bool fits =
        known && known->pid && (known->pid == listed->id.pid || (!listed->id.pid && listed->id.world == 0));
    return fits ? known->mpi_rank : (struct mpi_rank){ -1, 0 };
}

bool rank_order_is_incomplete(const struct rank_order *order, const struct job *job)
{
    for (guint task = 0; task < job->ranks->len; task++)
        if (task_at(job, task)->id.has_mpi && rank_order_get(order, job, task).rank < 0)
            return true;
    return false;
}

/* Under another MPI's launcher, each process is rank 0 of its own world. It then keeps its task number. */
static int rank_among(const struct rank_order *order, const struct job *job, int task, int size)
{
    struct mpi_rank mpi_rank = rank_order_get(order, job, task);
    return mpi_rank.size > 0 && mpi_rank.size < size ? -1 : mpi_rank.rank;
}

static void order_world(const struct rank_order *order, const struct job *job, int first, int size,
                        int *tasks)
{
    bool differs = false;
    for (int i = 0; i < size; i++) {
        int rank = rank_among(order, job, first + i, size);
        differs |= rank >= 0 && rank != i;
    }
    for (int i = 0; i < size; i++)
        tasks[i] = differs ? NO_TASK : first + i;
    for (int i = 0; differs && i < size; i++) {
        int rank = rank_among(order, job, first + i, size);
        if (rank >= 0 && rank < size)
            tasks[rank] = tasks[rank] == NO_TASK ? first + i : SEVERAL_TASKS;
    }
    for (int i = 0; i < size; i++)
        tasks[i] = MAX(tasks[i], NO_TASK);
}

GArray *rank_order_tasks(const struct rank_order *order, const struct job *job)
{
    GArray *tasks = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(int)), job->ranks->len);
    for (guint first = 0, end = 1; end <= job->ranks->len; end++) {
        if (end < job->ranks->len && task_at(job, end)->id.world == task_at(job, first)->id.world)
            continue;
        order_world(order, job, (int)first, (int)(end - first), &g_array_index(tasks, int, first));
        first = end;
    }
    return tasks;
}

struct job *rank_order_apply(const struct rank_order *order, const struct job *job)
{
    struct job *ordered = g_memdup2(job, sizeof *job);
    ordered->local_job = NULL;
    ordered->ranks = g_array_copy(job->ranks);
    g_autoptr(GArray) tasks = rank_order_tasks(order, job);
    for (guint i = 0; i < tasks->len; i++) {
        int task = g_array_index(tasks, int, i);
        struct job_rank *rank = &g_array_index(ordered->ranks, struct job_rank, i);
        *rank = task >= 0 ? *task_at(job, task) : (struct job_rank){ .presence = RANK_UNREAD };
        rank_id_set_position(&rank->id, &task_at(job, i)->id);
    }
    return ordered;
}
