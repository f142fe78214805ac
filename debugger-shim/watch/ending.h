/* Ends a job that is not this process's child. A pidfd carries each signal, so none meets a reused pid. */
#pragma once

#include "survey/survey.h"

/* A pidfd, or -1. */
int ending_open_process(pid_t pid);

/* Waits for the process to end, for at most `timeout_ms`. */
bool ending_has_come(int process, int timeout_ms);

/* Kills the ranks. Then asks a launcher on this machine to end, and kills it if it has not within seconds. */
void ending_kill_job(struct survey *survey);
