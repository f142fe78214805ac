#include "mpir/proxy_protocol.h"

#include <unistd.h>

bool proxy_file_write(int slate, GVariant *value)
{
    g_autoptr(GVariant) owned = g_variant_ref_sink(value);
    gssize size = (gssize)g_variant_get_size(owned);
    return pwrite(slate, g_variant_get_data(owned), size, 0) == size && ftruncate(slate, size) == 0;
}

GVariant *proxy_file_read(int slate, const char *type)
{
    gssize end = lseek(slate, 0, SEEK_END), size = MAX(end, 0);
    char *data = g_malloc(size);
    size = pread(slate, data, size, 0) == size ? size : 0;
    return g_variant_ref_sink(g_variant_new_from_data(G_VARIANT_TYPE(type), data, size, FALSE, g_free, data));
}
