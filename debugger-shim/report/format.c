#include "report/format.h"

#include "report/pickle.h"

#include <inttypes.h>
#include <string.h>

char *format_line(const struct location *location)
{
    if (!location)
        return NULL;
    g_autofree char *name = g_path_get_basename(location->file ?: location->module ?: "?");
    if (location->file)
        return location->line > 0 ? g_strdup_printf("%s:%d", name, location->line)
                                  : g_strconcat(name, " (line unknown)", NULL);
    return location->module ? g_strdup_printf("%s+0x%" PRIx64, name, location->offset)
                            : g_strdup("generated code");
}

char *format_location(const struct location *location)
{
    if (location && location_interpreter(location))
        return g_strconcat(location_interpreter(location), " code", NULL);
    g_autofree char *line = format_line(location);
    return location && location->function ? g_strconcat(line, " in ", location->function, NULL)
                                          : g_steal_pointer(&line);
}

char *format_frame(const struct location *location)
{
    if (location->function && !location->file)
        return location->module ? g_path_get_basename(location->module) : NULL;
    return format_line(location);
}

char *format_count(int64_t count, const char *noun)
{
    return g_strdup_printf("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

char *format_amount(int64_t count, const char *type, int64_t bytes)
{
    if (bytes == 0)
        return g_strdup("nothing");
    if (count <= 0)
        return format_count(bytes, "byte");
    g_autofree char *size = format_count(bytes, "byte");
    return g_strdup_printf(
        "%" PRId64 " %s (%s)", count,
        type ?: (count == 1 ? "element of a derived datatype" : "elements of a derived datatype"), size);
}

char *format_hex(GBytes *bytes, const char *separator)
{
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%s%02x", i ? separator : "", data[i]);
    return g_string_free(hex, FALSE);
}

/* Returns 0 unless the data starts with a printable string. Short ones occur by chance in numeric data. */
static int text_length(const char *data, size_t size)
{
    enum { SHORTEST_TEXT = 4 };
    size_t length = strnlen(data, size);
    for (size_t i = 0; i < length; i++)
        if (!g_ascii_isprint(data[i]))
            return 0;
    return length >= SHORTEST_TEXT ? (int)length : 0;
}

char *format_contents(GBytes *bytes, int64_t total)
{
    char *pickled = pickle_describe(bytes, total);
    if (pickled)
        return pickled;
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    g_autofree char *hex = format_hex(bytes, " ");
    const char *more = (int64_t)size < total ? " ..." : "";
    int length = size ? text_length(data, size) : 0;
    return length ? g_strdup_printf("%s%s \"%.*s\"", hex, more, length, data) : g_strconcat(hex, more, NULL);
}

char *format_duration(uint64_t nanoseconds)
{
    double seconds = (double)nanoseconds / 1e9;
    if (seconds < 1)
        return g_strdup_printf("%.0f ms", seconds * 1000);
    if (seconds < 120)
        return g_strdup_printf(seconds < 10 ? "%.1f s" : "%.0f s", seconds);
    return seconds < 7200 ? g_strdup_printf("%.0f min", seconds / 60)
                          : g_strdup_printf("%.1f h", seconds / 3600);
}
