/* The input is a job's log. It also serves as a pickled message, and as Python source, in which the last
 * line's blocks are found. */
#include "collect/errors/python_source.h"
#include "collect/errors/traceback.h"
#include "report/pickle.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GArray) tracebacks = tracebacks_parse((const char *)data, size);
    g_assert(tracebacks->len <= TRACEBACK_MAX_KEPT);
    FOR_EACH (const struct traceback, traceback, tracebacks)
        g_assert(traceback->frames->len > 0 && traceback->frames->len <= TRACEBACK_MAX_FRAMES);

    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_free(pickle_describe(bytes, (int64_t)size));

    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    int last = (int)g_strv_length(lines);
    if (last > 0) {
        g_autoptr(GString) handlers = python_source_handlers(lines, last);
        FOR_EACH (const struct traceback, traceback, tracebacks)
            python_source_catches(handlers->str, traceback->name);
        python_source_is_in_with(lines, last);
        python_source_is_cleanup(lines, last);
    }
    return 0;
}
