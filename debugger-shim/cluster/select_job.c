#include "cluster/select_job.h"

#include "common/error.h"
#include "scheduler/slurm/steps.h"

#include <stdlib.h>
#include <string.h>

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

static void explain_several(GHashTable *steps, const char *target, GError **error)
{
    g_autoptr(GHashTable) distinct = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) all = g_hash_table_get_values(steps);
    for (const GList *step = all; step; step = step->next)
        g_hash_table_add(distinct, step->data);
    guint count;
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(distinct, &count);
    qsort(names, count, sizeof *names, compare_names);
    g_autofree char *list = g_strjoinv(", " SLURM_TARGET, names);
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "%s runs %u MPI jobs; name one %s" SLURM_TARGET "%s",
                target, g_hash_table_size(steps),
                count == g_hash_table_size(steps) ? "of them: " : "by a pid on its node. They are in ", list);
}

const char *within_choose(GHashTable *results, const char *target, GError **error)
{
    g_autoptr(GHashTable) steps = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) all = g_hash_table_get_values(results);
    const char *chosen = NULL;
    for (const GList *result = all; result; result = result->next) {
        if (!g_variant_is_of_type(result->data, G_VARIANT_TYPE("a(ss)")))
            continue;
        for (gsize i = 0; i < g_variant_n_children(result->data); i++) {
            const char *key, *step;
            g_variant_get_child(result->data, i, "(&s&s)", &key, &step);
            chosen = g_intern_string(key);
            /* A numbered step is that job's alone, and sorts before the batch step. */
            const char *known = g_hash_table_lookup(steps, chosen);
            if (!known || strcmp(step, known) < 0)
                g_hash_table_insert(steps, (void *)chosen, (void *)g_intern_string(step));
        }
    }
    if (g_hash_table_size(steps) <= 1)
        return chosen;
    explain_several(steps, target, error);
    return NULL;
}
