/* Diagnoses a fuzzed snapshot, gives every report of it, and saves and reads it again. */
#include "report/graph/dot.h"
#include "report/html/page.h"
#include "report/text/diagnosis.h"
#include "report/text/listings.h"
#include "snapshot/decode.h"
#include "snapshot/encode.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

struct snapshot *decode_bytes(const void *data, size_t size, GError **error)
{
    int file = memfd_create("snapshot", 0);
    g_assert(pwrite(file, data, size, 0) == (ssize_t)size);
    g_autoptr(GIOChannel) channel = g_io_channel_unix_new(file);
    g_io_channel_set_close_on_unref(channel, TRUE);
    return snapshot_decode(channel, error);
}

static void check_saved(const struct diagnosis *diagnosis)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    snapshot_encode(diagnosis->state->snapshot, out);
    fclose(out);
    g_autoptr(GError) error = NULL;
    SCOPED(snapshot) *saved = decode_bytes(text, size, &error);
    g_assert_no_error(error);
    SCOPED(diagnosis) *again = diagnose(saved);
    g_assert(again->verdict == diagnosis->verdict);
}

void run_all_reports(struct snapshot *snapshot)
{
    static FILE *out;
    out = out ?: fopen("/dev/null", "w");
    const struct report_options text = { out, .data = true, .all = true },
                                json = { out, .json = true, .data = true };
    SCOPED(diagnosis) *diagnosis = diagnose(snapshot);
    check_saved(diagnosis);
    report_diagnosis(diagnosis, &text);
    report_diagnosis(diagnosis, &json);
    report_dot(diagnosis, out);
    report_html(snapshot, diagnosis, SOURCE_NONE, out);
    void (*const listings[])(const struct snapshot *,
                             const struct report_options *) = { report_queues, report_stacks, report_ranks };
    for (size_t i = 0; i < G_N_ELEMENTS(listings); i++) {
        listings[i](snapshot, &text);
        listings[i](snapshot, &json);
    }
}
