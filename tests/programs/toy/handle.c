/* The typedef that the DLL asks for is in a unit where its struct is only declared. */
typedef struct toy_request toy_request_t;

toy_request_t *toy_null_request;
