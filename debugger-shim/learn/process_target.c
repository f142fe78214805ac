#include "learn/process_target.h"

static int find_symbol(mqs_image *image, char *name, mqs_taddr_t *ret)
{
    return process_find_symbol((struct process *)image, name, ret) ? mqs_ok : mqs_no_information;
}

/* find_symbol has tried the functions too. */
static int find_function(mqs_image *image G_GNUC_UNUSED, char *name G_GNUC_UNUSED,
                         mqs_lang_code language G_GNUC_UNUSED, mqs_taddr_t *ret G_GNUC_UNUSED)
{
    return mqs_no_information;
}

static int fetch_data(mqs_process *process, mqs_taddr_t address, int size, void *buffer)
{
    return process_read((struct process *)process, address, buffer, size) ? mqs_ok : mqs_no_information;
}

struct debuggee process_target(struct process *process)
{
    static const mqs_image_callbacks image_callbacks = { .mqs_find_function_fp = find_function,
                                                         .mqs_find_symbol_fp = find_symbol };
    static const mqs_process_callbacks process_callbacks = { .mqs_fetch_data_fp = fetch_data };
    return (struct debuggee){ (mqs_process *)process, (mqs_image *)process, &process_callbacks,
                              &image_callbacks };
}
