/* Random programs for the model: correct ones, with a few mistakes put in. */
#pragma once

#include "tests/diagnose/mpi_model.h"

struct program random_program(GRand *rng);

/* The program, with a mark where each rank is. */
char *program_text(const struct program *program, const struct model_state *model);
