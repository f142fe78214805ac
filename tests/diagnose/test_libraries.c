/* Which code is a library's, and that a library's messages prove no more than the user's would. */
#include "tests/diagnose/fake_job.h"
#include "tests/unit/unit.h"

static const struct {
    const char *module, *file, *function;
    bool is_users;
} places[] = {
    { "/opt/spack/hdf5-1.14/lib/libhdf5.so.310.3.0", "/tmp/stage/spack-src/src/H5F.c", "H5Fclose", false },
    { "/opt/cray/pe/lib64/libhdf5_fortran_parallel_gnu_91.so.200", "H5Fff.F90", "h5fclose_f", false },
    { "/home/me/lib/libnetcdff.so.7", "/home/me/nf/fortran/netcdf.F90", "netcdf::nf90_close", false },
    { "/home/me/app", "/home/me/netcdf-c-4.9.2/libdispatch/dfile.c", "nc_close", false },
    { "/home/me/app", "/home/me/petsc/src/vec/vec/interface/rvector.c", "VecDot", false },
    { "/home/me/app", "/home/me/petsc/include/petscvec.h", "VecSetValue", false },
    { "/home/me/app", "/opt/gcc/13/include/c++/13/bits/std_function.h", "std::function::operator()", false },
    { "/home/me/app", NULL, "H5AC__run_sync_point", false },
    { NULL, "/opt/conda/lib/python3.13t/concurrent/futures/_base.py", "result", false },
    { NULL, "/home/me/env/lib/python3.12/site-packages/h5py/_hl/files.py", "close", false },
    { NULL, "<frozen runpy>", "_run_code", false },
    { "/home/me/lib/libhdf5_writer.so", "/home/me/src/H5Writer.cpp", "H5Save", true },
    { "/home/me/lib/libpetsc_utils.so", "/home/me/src/vec/utils/norms.c", "VecNorms", true },
    { "/home/me/petsc/src/ksp/ksp/tutorials/ex2", "/home/me/petsc/src/ksp/ksp/tutorials/ex2.c", "main",
      true },
    { "/home/me/app", NULL, "MatVec", true },
    { NULL, "/home/me/env/lib/python3.12/site-packages/ocean/model.py", "step", true },
    { NULL, "/home/me/mpi4py/run.py", "<module>", true },
};

START_TEST(a_librarys_code_is_not_the_users)
{
    struct location location = { places[_i].function, places[_i].file, places[_i].module,
                                 .owner = OWNER_PROGRAM };
    ck_assert_int_eq(location_is_user_code(&location), places[_i].is_users);
}
END_TEST

static const char *const written_names[][2] = {
    { "netcdf::nf90_put_var_2d_eightbytereal", "nf90_put_var" },
    { "h5_gen::h5dwrite_rkind_8_rank_2", "h5dwrite_f" },
    { "vecnorm_", "vecnorm" },
    { "boost::mpi::all_reduce<double, std::plus<double> >", "boost::mpi::all_reduce" },
    { "__init__", NULL },
};

START_TEST(a_call_is_named_as_it_was_written)
{
    ck_assert_pstr_eq(library_written_name(written_names[_i][0]), written_names[_i][1]);
}
END_TEST

static const char *const mpi_names[][2] = {
    { "MPI_Finalize_f", "MPI_Finalize" }, { "pmpi_recv_f08ts_", "MPI_Recv" },
    { "MPI_ALLREDUCE", "MPI_Allreduce" }, { "MPIR_Wait", NULL },
    { "mpi_yield_when_idle", NULL },
};

START_TEST(each_binding_names_the_same_mpi_call)
{
    ck_assert_pstr_eq(mpi_public_name(mpi_names[_i][0]), mpi_names[_i][1]);
}
END_TEST

static void receive_in_petsc(struct snapshot *job, int rank, int peer)
{
    fake_block(job, rank, fake_receive(WORLD, peer, 0));
    struct location petsc = { "MatMult", .module = "/libpetsc.so", .owner = OWNER_PROGRAM };
    const struct stack *plain = fake_thread(job, rank)->stack;
    const struct location *frames[] = { plain->frames[0],
                                        snapshot_location(job, snapshot_intern_location(job, petsc)),
                                        plain->frames[1] };
    fake_thread(job, rank)->stack = snapshot_intern_stack(job, frames, G_N_ELEMENTS(frames), true);
}

/* Rank 2 computes. A collective would need rank 1 as well, but a wildcard receive needs only one of them. */
START_TEST(a_librarys_wildcard_receive_needs_only_one_sender)
{
    SCOPED(snapshot) *job = fake_job(3);
    receive_in_petsc(job, 0, _i ? RECORD_ANY : 1);
    fake_block(job, 1, fake_receive(WORLD, 0, 0));
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    ck_assert(rank_state_is_blocked_by(&diagnosis->state->ranks[0], DEP_COLLECTIVE));
    ck_assert_int_eq(diagnosis->verdict, _i ? VERDICT_STALLED : VERDICT_DEADLOCK);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_librarys_code_is_not_the_users, 0, G_N_ELEMENTS(places));
    tcase_add_loop_test(tests, a_call_is_named_as_it_was_written, 0, G_N_ELEMENTS(written_names));
    tcase_add_loop_test(tests, each_binding_names_the_same_mpi_call, 0, G_N_ELEMENTS(mpi_names));
    tcase_add_loop_test(tests, a_librarys_wildcard_receive_needs_only_one_sender, 0, 2);
}
