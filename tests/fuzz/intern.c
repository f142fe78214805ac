/* GLib deliberately leaks its table of interned strings each time that it grows, and LeakSanitizer would
 * report that. So the linker substitutes these functions for GLib's. */
#include <glib.h>
#include <stdio.h>

const char *__wrap_g_intern_string(const char *text)
{
    static GStringChunk *texts;
    texts = texts ?: g_string_chunk_new(BUFSIZ);
    return text ? g_string_chunk_insert_const(texts, text) : NULL;
}

const char *__wrap_g_intern_static_string(const char *text)
{
    return __wrap_g_intern_string(text);
}
