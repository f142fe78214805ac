/* Tries the rules of causes/causes.def on one root component, or "root": a set of ranks in the wait-for graph
 * that wait for nobody outside the set. It also has helpers for the rules. Their prefix is that of their
 * first argument, so search_blame_root() blames the root. */
#pragma once

#include "diagnose/finding.h"

/* What a rule is given. */
struct cause_search {
    struct wait_state *state;
    const rankset *root; /* the ranks whose behaviour is to be explained */
    const rankset *blocked; /* the root itself if it is in a wait; else the ranks that wait directly for it */
    GArray *findings; /* of struct finding: those for this root so far */
    enum cause cause; /* the one being tried */
    const struct finding *best; /* for IF_WHOLE_JOB: the first finding of the other rules; else NULL */
};

/* Appends the root's findings. Only the `candidates` count as blocked by it. */
void search_root(struct wait_state *state, const rankset *root, const rankset *candidates, GArray *findings);

/* Appends one finding, for a job that makes no progress although no rank waits for another. */
void search_without_root(struct wait_state *state, GArray *findings);

/* Replaces the findings, of which there must be some, if the job's surroundings explain them all. */
void search_whole_job(struct wait_state *state, const rankset *all_ranks, GArray *findings);

/* The root's first dependency of a kind that lacks its partner, or NULL. */
const struct dependency *search_first_dep(const struct cause_search *search, enum dependency_kind kind);

/* Adds a finding with empty sets of ranks. `dep` may be NULL. The result is valid until the next is added. */
struct finding *search_add_finding(struct cause_search *search, const struct dependency *dep);

/* The same, with the whole root as both the culprits and the directly blocked. */
struct finding *search_blame_root(struct cause_search *search, const struct dependency *dep);

/* The same, with these ranks as both. */
void search_blame_ranks(struct cause_search *search, const rankset *ranks);

/* If ranks of the root have a dependency of this kind on each other, blames those that are awaited. */
void search_blame_partners(struct cause_search *search, enum dependency_kind kind);

/* For a root that is not in a wait: blames the part of it that ranks without a finding still wait for. */
void search_blame_awaited(struct cause_search *search);

/* Adds a call without ranks, and takes ownership of `what`. The result is valid until the next is added. */
struct cited_call *finding_cite(struct finding *finding, uint64_t site, char *what);

void finding_clear(void *finding);
