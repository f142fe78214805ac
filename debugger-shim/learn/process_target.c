#include "learn/process_target.h"

#include "target/types.h"

#include <limits.h>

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

static mqs_type *find_type(mqs_image *image, char *name, mqs_lang_code language G_GNUC_UNUSED)
{
    return (mqs_type *)type_find((struct process *)image, name);
}

static int field_offset(mqs_type *type, char *field)
{
    struct member member;
    return type_find_member((struct type *)type, field, &member) ? (int)(member.bit_offset / CHAR_BIT) : -1;
}

static int size_of(mqs_type *type)
{
    return (int)type_size((struct type *)type);
}

static int fetch_data(mqs_process *process, mqs_taddr_t address, int size, void *buffer)
{
    return process_read((struct process *)process, address, buffer, size) ? mqs_ok : mqs_no_information;
}

struct target process_target(struct process *process)
{
    static const mqs_image_callbacks image_callbacks = { NULL,      find_function, find_symbol,
                                                         find_type, field_offset,  size_of };
    static const mqs_process_callbacks process_callbacks = { .mqs_fetch_data_fp = fetch_data };
    return (struct target){ (mqs_process *)process, (mqs_image *)process, &process_callbacks,
                            &image_callbacks };
}
