/* The input is a snapshot's file. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    SCOPED(snapshot) *snapshot = decode_bytes(data, size, &error);
    g_assert(!snapshot != !error);
    if (snapshot)
        run_all_reports(snapshot);
    return 0;
}
