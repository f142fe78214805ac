#include "mpir/proxy_protocol.h"

#include <unistd.h>

bool proxy_file_write(int fd, GVariant *value)
{
    g_autoptr(GVariant) owned = g_variant_ref_sink(value);
    gssize size = (gssize)g_variant_get_size(owned);
    return pwrite(fd, g_variant_get_data(owned), size, 0) == size && ftruncate(fd, size) == 0;
}

GVariant *proxy_file_read(int fd, const char *type)
{
    gssize end = lseek(fd, 0, SEEK_END), size = MAX(end, 0);
    char *data = g_malloc(size);
    size = pread(fd, data, size, 0) == size ? size : 0;
    return g_variant_ref_sink(g_variant_new_from_data(G_VARIANT_TYPE(type), data, size, FALSE, g_free, data));
}
