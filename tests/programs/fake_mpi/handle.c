/* The typedef that the DLL asks for is in a unit where its struct is only declared. */
typedef struct fake_mpi_request fake_mpi_request_t;

fake_mpi_request_t *fake_mpi_null_request;
