#include "mqs_host/callbacks.h"

#include "target/dwarf_types.h"

static void print_diagnostic(const char *text)
{
    g_debug("queue DLL: %s", text);
}

static char *error_string(int code)
{
    return code == mqs_no_information ? "not found or not readable" : "unknown error";
}

static void put_image_info(mqs_image *image, mqs_image_info *info)
{
    image->info = info;
}

static mqs_image_info *get_image_info(mqs_image *image)
{
    return image->info;
}

static void put_process_info(mqs_process *process, mqs_process_info *info)
{
    process->info = info;
}

static mqs_process_info *get_process_info(mqs_process *process)
{
    return process->info;
}

const mqs_basic_callbacks basic_callbacks = {
    malloc,         free,           print_diagnostic, error_string,
    put_image_info, get_image_info, put_process_info, get_process_info,
};

static void get_type_sizes(mqs_process *process, mqs_target_type_sizes *ret)
{
    (void)process;
    *ret = (mqs_target_type_sizes){ sizeof(short), sizeof(int), sizeof(long), sizeof(long long),
                                    sizeof(void *) };
}

static int find_symbol(mqs_image *image, char *name, mqs_taddr_t *ret)
{
    uint64_t address;
    if (!process_find_symbol(image->process, name, &address))
        return mqs_no_information;
    if (ret)
        *ret = address;
    return mqs_ok;
}

static int find_function(mqs_image *image, char *name, mqs_lang_code language, mqs_taddr_t *ret)
{
    (void)language;
    return find_symbol(image, name, ret);
}

static mqs_type *find_type(mqs_image *image, char *name, mqs_lang_code language)
{
    (void)language;
    struct type *type = type_find(image->process, name);
    if (!type && !image->missing_type)
        image->missing_type = g_intern_string(name);
    return (mqs_type *)type;
}

static int as_int(uint64_t value)
{
    return value <= INT_MAX ? (int)value : -1;
}

static int field_offset(mqs_type *handle, char *field)
{
    struct type *type = (struct type *)handle;
    g_autofree char *name = g_strndup(field, strcspn(field, ":"));
    const char *suffix = field + strlen(name);
    uint64_t value;
    struct member member;
    if (type && g_str_equal(suffix, ":value"))
        return type_find_enumerator(type, name, &value) ? as_int(value) : -1;
    if (!type || !type_find_member(type, name, &member))
        return -1;
    if (g_str_equal(suffix, ":bit"))
        return as_int(member.bit_offset % CHAR_BIT);
    if (g_str_equal(suffix, ":width"))
        return as_int(member.bit_width);
    return *suffix ? -1 : as_int(member.bit_offset / CHAR_BIT);
}

static int size_of(mqs_type *type)
{
    return type ? as_int(type_size((struct type *)type)) : -1;
}

const mqs_image_callbacks image_callbacks = {
    get_type_sizes, find_function, find_symbol, find_type, field_offset, size_of,
};

static int get_global_rank(mqs_process *process)
{
    return process->world_rank;
}

static mqs_image *get_image(mqs_process *process)
{
    return &process->image;
}

static int fetch_data(mqs_process *process, mqs_taddr_t address, int size, void *buffer)
{
    return size >= 0 && process_read(process->image.process, address, buffer, size) ? mqs_ok
                                                                                    : mqs_no_information;
}

size_t callbacks_gather(mqs_process *process, const struct mqsx_piece *pieces, size_t count, void *buffer)
{
    struct iovec remote[IOV_MAX];
    count = MIN(count, G_N_ELEMENTS(remote));
    for (size_t i = 0; i < count; i++)
        remote[i] = (struct iovec){ (void *)pieces[i].address, pieces[i].size };
    return process_read_scattered(process->image.process, remote, count, buffer);
}

static void target_to_host(mqs_process *process, const void *in, void *out, int size)
{
    (void)process;
    memmove(out, in, MAX(size, 0));
}

const mqs_process_callbacks process_callbacks = { get_global_rank, get_image, fetch_data, target_to_host };
