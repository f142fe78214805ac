/* A live job, here and on other nodes, for as many looks as are wanted. */
#pragma once

#include "snapshot/collect.h"

/* How other nodes are reached. All zeros are the defaults. */
struct reach_options {
    const char *via; /* a command that runs another on a node; NULL for the one that started the job */
    double timeout; /* the seconds for which a node may be silent */
};

struct survey;

/* Of the job that `pid` starts, launches or is a rank of. It touches no rank. `reach` may be NULL. */
struct survey *survey_open(pid_t pid, const struct reach_options *reach, GError **error);

/* Takes over the job. */
struct survey *survey_new(struct job *job, const struct reach_options *reach);
void survey_free(struct survey *survey);
DEFINE_SCOPED(survey)

/* The job as it was last found. The next call on the survey may replace it. */
const struct job *survey_job(const struct survey *survey);

/* The process table alone, with every rank unread. */
struct snapshot *survey_table(struct survey *survey, GError **error);

/* Ranks come and go, so each look finds them anew. Fails with ERROR_GONE once the job has ended. */
struct snapshot *survey_look(struct survey *survey, const struct collect_options *options, GError **error);

/* Learns the layout of the job's MPI library. Returns where it is kept, which the caller frees. */
char *survey_learn(struct survey *survey, bool trust, GError **error);
