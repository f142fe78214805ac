/* Chooses the variables that a report shows. Most that differ between ranks do so in every correct run. */
#include "report/values.h"

#include "common/hash3.h"

enum { MAX_GROUPS = 4, SHOWN_DIFFERING = 3, SHOWN_NOT_FINITE = 2 };

/* One variable on all the ranks that have it. */
struct candidate {
    const char *name, *scope;
    GArray *groups; /* of struct value_group; NULL once it has too many values */
    GArray *not_finite; /* the same, for NaN and infinity alone */
    int last_rank;
    int rank_count;
    bool is_rank_number; /* on every rank, it is the rank's own number or that of the other rank of two */
    int score;
};

static void candidate_free(void *data)
{
    struct candidate *candidate = data;
    g_clear_pointer(&candidate->groups, g_array_unref);
    g_array_unref(candidate->not_finite);
    g_free(candidate);
}

/* Returns false if the value would need one group too many. */
static bool add_to_group(GArray *groups, const struct snapshot *snapshot, const struct variable *variable,
                         int rank)
{
    FOR_EACH (struct value_group, group, groups) {
        if (group->variable->value == variable->value) {
            rankset_add(group->ranks, rank);
            return true;
        }
    }
    if (groups->len == MAX_GROUPS)
        return false;
    value_groups_begin(groups, snapshot, variable, rank);
    return true;
}

static void add_value(struct candidate *candidate, const struct snapshot *snapshot,
                      const struct variable *variable, int rank)
{
    candidate->last_rank = rank;
    candidate->rank_count++;
    /* If one rank has not set it, what the others have is probably left over as well. */
    if (variable->may_be_unset) {
        g_clear_pointer(&candidate->groups, g_array_unref);
        return;
    }
    if (candidate->is_rank_number) {
        int64_t number = variable->kind == VARIABLE_INTEGER ? g_ascii_strtoll(variable->value, NULL, 10) : -1;
        candidate->is_rank_number = number == snapshot_rank(snapshot, rank)->id.world_rank ||
                                    (snapshot_size(snapshot) == 2 && number == 1 - rank);
    }
    if (value_is_nan(variable) || value_is_infinite(variable))
        add_to_group(candidate->not_finite, snapshot, variable, rank);
    if (candidate->groups && !add_to_group(candidate->groups, snapshot, variable, rank))
        g_clear_pointer(&candidate->groups, g_array_unref);
}

/* The only other kind that is saved unasked is Python's None. */
static bool has_saved_value(const struct variable *variable)
{
    return (variable_kind_is_scalar(variable->kind) || variable->kind == VARIABLE_OTHER) && variable->name &&
           variable->value && !variable->is_requested;
}

/* Of a function that is in a rank's stacks several times, only the innermost call counts. */
static GPtrArray *list_candidates(const struct snapshot *snapshot)
{
    GPtrArray *candidates = g_ptr_array_new_with_free_func(candidate_free);
    g_autoptr(GHashTable) index = hash3_new(NULL);
    for (int rank = 0; rank < snapshot_size(snapshot); rank++) {
        FOR_EACH (const struct variable, variable, snapshot_rank(snapshot, rank)->variables) {
            if (!has_saved_value(variable))
                continue;
            const char *name = variable->name, *scope = value_scope(snapshot, variable);
            struct candidate *candidate = hash3_get(index, (uintptr_t)name, (intptr_t)scope, variable->line);
            if (!candidate) {
                candidate = g_new(struct candidate, 1);
                *candidate = (struct candidate){ name,
                                                 scope,
                                                 value_groups_new(),
                                                 value_groups_new(),
                                                 .last_rank = -1,
                                                 .is_rank_number = true };
                hash3_set(index, (uintptr_t)name, (intptr_t)scope, variable->line, candidate);
                g_ptr_array_add(candidates, candidate);
            }
            if (candidate->last_rank != rank)
                add_value(candidate, snapshot, variable, rank);
        }
    }
    return candidates;
}

/* Returns `step` for `self.step`, `clock%step` or `clock->step`. */
static const char *last_part(const char *name)
{
    const char *part = name + strlen(name);
    while (part > name && !strchr("%.>", part[-1]))
        part--;
    return part;
}

enum name_class {
    NAME_CONSTANT,
    NAME_NOISE,
    NAME_TIMER,
    NAME_STEP,
    NAME_STEP_NUMBER,
    NAME_ROLE,
    NAME_LOOP_COUNT,
    NAME_LOOP_TEST
};

/* Fortran's MPI handles and most error codes are plain integers, so only their names give them away. */
static bool name_is(const char *name, enum name_class class)
{
    static const char *const patterns[] = {
        [NAME_CONSTANT] = "^(nanj?|[np]?inf(j|ty|inity)?)$",
        [NAME_NOISE] =
            "^(i?(mpi_?)?err(or)?(_?code)?|ier|rc|ret(val|code)?|i(o?stat)|fd|fh|[pt]id|me|my_?id)$|"
            "(^|_)(my_?|i)?(rank|comm|req(uest)?|win|(data|mpi_?)type)\\d*_?$|^(mpi|comm)_",
        [NAME_TIMER] =
            "time|elapsed|clock|wall|^(t_?(\\d|start|begin|end|stop|last)|tic|toc|start|begin|now)",
        [NAME_STEP] = "step|iter|cycle|epoch|round|sweep|^it$",
        [NAME_STEP_NUMBER] = "^(i|n|m|time|cur|current)?_?(step|iter|iteration|cycle|epoch)_?$|^it$",
        [NAME_ROLE] = "root|master|leader|left|right|north|south|east|west|prev|next|peer|partner|neighbo|"
                      "^(up|down|colou?r)$",
        [NAME_LOOP_COUNT] = "^(n|num|i)?_?(its|iter(ation)?s?|sweeps?|(re)?tries|retry|attempts?|reject(s|ed|"
                            "ions)?)(_?count)?$",
        [NAME_LOOP_TEST] = "resid|^(r_?norm|res(_?norm)?|(max_?|rel_?|global_?)?(err(or)?|diff|delta|change)|"
                           "dt|[ar]?tol(erance)?)$",
    };
    static _Thread_local GRegex *compiled[G_N_ELEMENTS(patterns)];
    compiled[class] =
        compiled[class] ?: g_regex_new(patterns[class], G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    return g_regex_match(compiled[class], last_part(name), 0, NULL);
}

/* How a variable's values divide the culprits from the rest. */
struct split {
    int culprit_values, other_values, shared_values;
    size_t other_ranks;
};

static struct split split_of(const GArray *groups, const rankset *culprits)
{
    struct split split = { 0 };
    FOR_EACH (const struct value_group, group, groups) {
        g_autoptr(rankset) others = rankset_new();
        rankset_add_difference(others, group->ranks, culprits);
        bool has_culprit = rankset_overlaps(group->ranks, culprits);
        split.culprit_values += has_culprit;
        split.other_values += others->len > 0;
        split.shared_values += has_culprit && others->len > 0;
        split.other_ranks += rankset_size(others);
    }
    return split;
}

/* Returns 0 for a variable that says nothing about the fault. */
static int score(const struct candidate *candidate, const rankset *culprits)
{
    const GArray *groups = candidate->groups;
    if (!groups || groups->len < 2)
        return 0;
    enum variable_kind kind = g_array_index(groups, struct value_group, 0).variable->kind;
    bool is_step = kind == VARIABLE_INTEGER && name_is(candidate->name, NAME_STEP);
    bool all_differ = (int)groups->len == candidate->rank_count;
    if (!is_step && (candidate->is_rank_number || (all_differ && groups->len > 2)))
        return 0;
    if (kind == VARIABLE_REAL ? all_differ && name_is(candidate->name, NAME_TIMER)
                              : kind == VARIABLE_INTEGER && name_is(candidate->name, NAME_NOISE))
        return 0;
    struct split split = split_of(groups, culprits);
    /* In a cycle every rank is a culprit, and then any division in two may be the reason. */
    bool divides = split.other_values == 0 ? groups->len == 2 && rankset_size(culprits) > 1
                                           : split.culprit_values > 0 && split.shared_values == 0;
    bool rest_agree = split.other_values == 1 && split.other_ranks > 1;
    if (!is_step && (!divides || split.other_values > (kind == VARIABLE_REAL ? 1 : 2)))
        return 0;
    if (!rest_agree && name_is(candidate->name, NAME_ROLE))
        return 0;
    return 1 + 16 * divides + 8 * (split.other_values <= 1) + 4 * !name_is(candidate->name, NAME_ROLE) +
           2 * (kind != VARIABLE_REAL) + (kind == VARIABLE_INTEGER) + 2 * is_step;
}

static int by_score(const void *left, const void *right)
{
    return (*(struct candidate *const *)right)->score - (*(struct candidate *const *)left)->score;
}

static int culprits_first(const void *left, const void *right, void *culprits)
{
    return rankset_overlaps(((const struct value_group *)right)->ranks, culprits) -
           rankset_overlaps(((const struct value_group *)left)->ranks, culprits);
}

/* A variable that is passed down under one name is in several frames, and so is a member under any. */
static bool is_shown(const GArray *shown, const char *name)
{
    FOR_EACH (const struct shown_value, value, shown)
        if (g_str_equal(last_part(value->name), last_part(name)))
            return true;
    return false;
}

/* Adds up to `count` candidates, by their scores. The sort is stable, so inner frames win a tie. */
static void show_best(GArray *shown, const GPtrArray *candidates, guint count, bool is_not_finite)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, (GPtrArray *)candidates, NULL, NULL);
    g_ptr_array_sort(sorted, by_score);
    guint limit = shown->len + count;
    FOR_EACH_PTR (const struct candidate, candidate, sorted) {
        if (shown->len == limit || candidate->score == 0 || is_shown(shown, candidate->name))
            continue;
        struct shown_value value = { candidate->name, candidate->scope, is_not_finite,
                                     .groups = g_array_ref(is_not_finite ? candidate->not_finite
                                                                         : candidate->groups) };
        g_array_append_val(shown, value);
    }
}

/* NaN comes before infinity, which may be a limit, and a value on few ranks is nearer to where it arose. */
static int not_finite_score(const struct candidate *candidate)
{
    if (candidate->not_finite->len == 0 || name_is(candidate->name, NAME_CONSTANT))
        return 0;
    const struct value_group *first = &g_array_index(candidate->not_finite, struct value_group, 0);
    bool is_nan = value_is_nan(first->variable),
         is_on_few = (int)rankset_size(first->ranks) < candidate->rank_count;
    /* Objects are full of limits that were left at infinity. */
    if (!is_nan && !is_on_few && last_part(candidate->name) != candidate->name)
        return 0;
    return 1 + 4 * is_nan + 2 * is_on_few + name_is(candidate->name, NAME_LOOP_TEST);
}

/* A step on which the ranks agree tells nobody apart, but it is the first thing that people ask. */
static int common_step_score(const struct candidate *candidate)
{
    if (!candidate->groups || candidate->groups->len != 1 || candidate->rank_count < 2 ||
        g_array_index(candidate->groups, struct value_group, 0).variable->kind != VARIABLE_INTEGER ||
        !name_is(candidate->name, NAME_STEP_NUMBER))
        return 0;
    return 2 * candidate->rank_count + (g_ascii_tolower(*last_part(candidate->name)) != 'n');
}

/* Of a job that goes on, people ask how far its loop has come, and what should end it. */
static int loop_score(const struct candidate *candidate)
{
    if (!candidate->groups)
        return 0;
    enum variable_kind kind = g_array_index(candidate->groups, struct value_group, 0).variable->kind;
    return kind == VARIABLE_INTEGER ? 3 * name_is(candidate->name, NAME_STEP_NUMBER) +
                                          2 * name_is(candidate->name, NAME_LOOP_COUNT)
                                    : kind == VARIABLE_REAL && name_is(candidate->name, NAME_LOOP_TEST);
}

static void clear_shown(void *value)
{
    g_array_unref(((struct shown_value *)value)->groups);
}

GArray *values_select(const struct diagnosis *diagnosis)
{
    GArray *shown = g_array_new(FALSE, FALSE, sizeof(struct shown_value));
    g_array_set_clear_func(shown, clear_shown);
    g_autoptr(GPtrArray) candidates = list_candidates(diagnosis->state->snapshot);
    FOR_EACH_PTR (struct candidate, candidate, candidates)
        candidate->score = not_finite_score(candidate);
    show_best(shown, candidates, SHOWN_NOT_FINITE, true);
    if (diagnosis->findings->len == 0) {
        FOR_EACH_PTR (struct candidate, candidate, candidates)
            candidate->score = loop_score(candidate);
        show_best(shown, candidates, SHOWN_NOT_FINITE + SHOWN_DIFFERING - shown->len, false);
        FOR_EACH (struct shown_value, value, shown)
            value->is_of_loop = !value->is_not_finite;
        return shown;
    }
    rankset *culprits = g_array_index(diagnosis->findings, struct finding, 0).culprits;
    FOR_EACH_PTR (struct candidate, candidate, candidates) {
        candidate->score = score(candidate, culprits);
        if (candidate->score > 0)
            g_array_sort_with_data(candidate->groups, culprits_first, culprits);
    }
    guint limit = shown->len + SHOWN_DIFFERING;
    show_best(shown, candidates, SHOWN_DIFFERING, false);
    bool has_step = false;
    FOR_EACH (const struct shown_value, value, shown)
        has_step |= name_is(value->name, NAME_STEP_NUMBER);
    FOR_EACH_PTR (struct candidate, candidate, candidates)
        candidate->score = common_step_score(candidate);
    show_best(shown, candidates, !has_step && shown->len < limit, false);
    return shown;
}
