#include "mpir/launchers/numbering.h"

#include "common/array.h"

enum { NO_TASK = -1, SEVERAL_TASKS = -2 };

struct note {
    pid_t pid; /* 0 for no note */
    struct mpi_rank told;
};

struct numbering {
    GArray *notes; /* by task */
};

struct numbering *numbering_new(void)
{
    struct numbering *numbering = g_new0(struct numbering, 1);
    numbering->notes = g_array_new(FALSE, TRUE, sizeof(struct note));
    return numbering;
}

void numbering_free(struct numbering *numbering)
{
    g_array_unref(numbering->notes);
    g_free(numbering);
}

static const struct job_rank *task_at(const struct job *job, guint task)
{
    return &g_array_index(job->ranks, struct job_rank, task);
}

void numbering_note(struct numbering *numbering, const struct job *job, guint task, struct mpi_rank told)
{
    if (told.rank < 0)
        return;
    g_array_set_size(numbering->notes, MAX(numbering->notes->len, task + 1));
    g_array_index(numbering->notes, struct note, task) = (struct note){ task_at(job, task)->pid, told };
}

/* Spawned worlds move up in the table as earlier ones end, so there only the pid ties a note to its task. */
struct mpi_rank numbering_get(const struct numbering *numbering, const struct job *job, guint task)
{
    const struct job_rank *listed = task_at(job, task);
    const struct note *note =
        task < numbering->notes->len ? &g_array_index(numbering->notes, struct note, task) : NULL;
    bool fits = note && note->pid && (note->pid == listed->pid || (!listed->pid && listed->world == 0));
    return fits ? note->told : (struct mpi_rank){ -1, 0 };
}

bool numbering_is_incomplete(const struct numbering *numbering, const struct job *job)
{
    for (guint task = 0; task < job->ranks->len; task++)
        if (task_at(job, task)->has_mpi && numbering_get(numbering, job, task).rank < 0)
            return true;
    return false;
}

/* Under the launcher of another MPI each process is rank 0 of a world of its own, and keeps its task number.
 */
static int rank_among(const struct numbering *numbering, const struct job *job, int task, int size)
{
    struct mpi_rank told = numbering_get(numbering, job, task);
    return told.size > 0 && told.size < size ? -1 : told.rank;
}

static void order_world(const struct numbering *numbering, const struct job *job, int first, int size,
                        int *tasks)
{
    bool differs = false;
    for (int i = 0; i < size; i++) {
        int rank = rank_among(numbering, job, first + i, size);
        differs |= rank >= 0 && rank != i;
    }
    for (int i = 0; i < size; i++)
        tasks[i] = differs ? NO_TASK : first + i;
    for (int i = 0; differs && i < size; i++) {
        int rank = rank_among(numbering, job, first + i, size);
        if (rank >= 0 && rank < size)
            tasks[rank] = tasks[rank] == NO_TASK ? first + i : SEVERAL_TASKS;
    }
    for (int i = 0; i < size; i++)
        tasks[i] = MAX(tasks[i], NO_TASK);
}

GArray *numbering_order(const struct numbering *numbering, const struct job *job)
{
    GArray *order = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(int)), job->ranks->len);
    for (guint first = 0, end = 1; end <= job->ranks->len; end++) {
        if (end < job->ranks->len && task_at(job, end)->world == task_at(job, first)->world)
            continue;
        order_world(numbering, job, (int)first, (int)(end - first), &g_array_index(order, int, first));
        first = end;
    }
    return order;
}

struct job *numbering_apply(const struct numbering *numbering, const struct job *job)
{
    struct job *ordered = g_memdup2(job, sizeof *job);
    ordered->branch = NULL;
    ordered->ranks = g_array_copy(job->ranks);
    g_autoptr(GArray) order = numbering_order(numbering, job);
    for (guint i = 0; i < order->len; i++) {
        int task = g_array_index(order, int, i);
        struct job_rank *rank = &g_array_index(ordered->ranks, struct job_rank, i);
        *rank = task >= 0 ? *task_at(job, task) : (struct job_rank){ .presence = RANK_UNSEEN };
        rank->world = task_at(job, i)->world;
        rank->world_rank = task_at(job, i)->world_rank;
        rank->parent = task_at(job, i)->parent;
    }
    return ordered;
}
