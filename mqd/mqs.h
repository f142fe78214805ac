/* The MPI Forum's message queue dumping interface, version 1.0, between a debugger and a DLL. */
#pragma once

#include <stddef.h>

enum { MQS_INTERFACE_COMPATIBILITY = 2 };
enum { MQS_INVALID_PROCESS = -1 };
enum { mqs_ok, mqs_no_information, mqs_end_of_list, mqs_first_user_code = 100 };

typedef enum { mqs_pending_sends, mqs_pending_receives, mqs_unexpected_messages } mqs_op_class;
typedef enum { mqs_st_pending, mqs_st_matched, mqs_st_complete } mqs_status;
typedef enum { mqs_lang_c = 'c', mqs_lang_cplus = 'C', mqs_lang_f77 = 'f', mqs_lang_f90 = 'F' } mqs_lang_code;

typedef unsigned long mqs_taddr_t;
typedef long mqs_tword_t;

/* The debugger defines these three. */
typedef struct mqs_image mqs_image;
typedef struct mqs_process mqs_process;
typedef struct mqs_type mqs_type;

/* The DLL defines these two. */
typedef struct mqs_image_info mqs_image_info;
typedef struct mqs_process_info mqs_process_info;

/* Open MPI appends two more ints. So a debugger writes only these five, and a DLL leaves room for seven. */
typedef struct {
    int short_size, int_size, long_size, long_long_size, pointer_size;
} mqs_target_type_sizes;

typedef struct {
    mqs_taddr_t unique_id;
    mqs_tword_t local_rank;
    mqs_tword_t size;
    char name[64];
} mqs_communicator;

/* MPI_ANY_SOURCE is rank -1, and lengths are in bytes. The actual_* fields are valid for sends, and for
 * receives that have been matched. */
typedef struct {
    int status;
    mqs_tword_t desired_local_rank;
    mqs_tword_t desired_global_rank;
    int tag_wild;
    mqs_tword_t desired_tag;
    mqs_tword_t desired_length;
    int system_buffer;
    mqs_taddr_t buffer;
    mqs_tword_t actual_local_rank;
    mqs_tword_t actual_global_rank;
    mqs_tword_t actual_tag;
    mqs_tword_t actual_length;
    char extra_text[5][64];
} mqs_pending_operation;

/* The DLL keeps only a pointer to each table, so the debugger keeps the tables alive. */
typedef struct {
    void *(*mqs_malloc_fp)(size_t size);
    void (*mqs_free_fp)(void *memory);
    void (*mqs_dprints_fp)(const char *text);
    char *(*mqs_errorstring_fp)(int code);
    void (*mqs_put_image_info_fp)(mqs_image *image, mqs_image_info *info);
    mqs_image_info *(*mqs_get_image_info_fp)(mqs_image *image);
    void (*mqs_put_process_info_fp)(mqs_process *process, mqs_process_info *info);
    mqs_process_info *(*mqs_get_process_info_fp)(mqs_process *process);
} mqs_basic_callbacks;

typedef struct {
    void (*mqs_get_type_sizes_fp)(mqs_process *process, mqs_target_type_sizes *sizes);
    int (*mqs_find_function_fp)(mqs_image *image, char *name, mqs_lang_code language, mqs_taddr_t *ret);
    int (*mqs_find_symbol_fp)(mqs_image *image, char *name, mqs_taddr_t *ret);
    mqs_type *(*mqs_find_type_fp)(mqs_image *image, char *name, mqs_lang_code language);
    int (*mqs_field_offset_fp)(mqs_type *type, char *field);
    int (*mqs_sizeof_fp)(mqs_type *type);
} mqs_image_callbacks;

typedef struct {
    int (*mqs_get_global_rank_fp)(mqs_process *process);
    mqs_image *(*mqs_get_image_fp)(mqs_process *process);
    int (*mqs_fetch_data_fp)(mqs_process *process, mqs_taddr_t address, int size, void *buffer);
    void (*mqs_target_to_host_fp)(mqs_process *process, const void *in, void *out, int size);
} mqs_process_callbacks;

/* The 18 entry points, in the order in which a debugger calls them. */
#pragma GCC visibility push(default)
char *mqs_version_string(void);
int mqs_version_compatibility(void);
int mqs_dll_taddr_width(void);
void mqs_setup_basic_callbacks(const mqs_basic_callbacks *callbacks);
int mqs_setup_image(mqs_image *image, const mqs_image_callbacks *callbacks);
int mqs_image_has_queues(mqs_image *image, char **message);
int mqs_setup_process(mqs_process *process, const mqs_process_callbacks *callbacks);
int mqs_process_has_queues(mqs_process *process, char **message);
int mqs_update_communicator_list(mqs_process *process);
int mqs_setup_communicator_iterator(mqs_process *process);
int mqs_get_communicator(mqs_process *process, mqs_communicator *ret);
int mqs_get_comm_group(mqs_process *process, int *world_ranks);
int mqs_setup_operation_iterator(mqs_process *process, int op_class);
int mqs_next_operation(mqs_process *process, mqs_pending_operation *ret);
int mqs_next_communicator(mqs_process *process);
void mqs_destroy_process_info(mqs_process_info *info);
void mqs_destroy_image_info(mqs_image_info *info);
char *mqs_dll_error_string(int code);
#pragma GCC visibility pop
