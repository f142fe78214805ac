#include "snapshot/decode.h"

#include "common/error.h"
#include "snapshot/decode_fields.h"
#include "snapshot/json_stream.h"
#include "snapshot/validate.h"

#include <inttypes.h>

struct decoder {
    struct json_stream *stream;
    struct snapshot *snapshot;
    struct field_scope scope;
    GError **error;
};

G_GNUC_PRINTF(2, 3) static bool refuse(const struct decoder *decoder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (decoder->scope.rows > decoder->scope.max_rows)
        g_set_error(decoder->error, MPIWHY_ERROR, ERROR_FAILED,
                    "has more rows than the limit of %d, or of %d for each byte; diagnose the live job",
                    SNAPSHOT_MAX_ROWS, SNAPSHOT_MAX_ROWS_PER_BYTE);
    else
        g_set_error(decoder->error, MPIWHY_ERROR, ERROR_FAILED,
                    "is damaged at line %zu: %s; copy it again, unchanged", json_stream_line(decoder->stream),
                    problem);
    return false;
}

static json_t *next_object(struct decoder *decoder, GError **error)
{
    json_t *object = json_stream_next(decoder->stream, error);
    decoder->scope.max_rows =
        MIN(json_stream_bytes(decoder->stream) * SNAPSHOT_MAX_ROWS_PER_BYTE, SNAPSHOT_MAX_ROWS);
    return object;
}

static bool decode_row(struct decoder *decoder, const struct schema *schema, const json_t *object,
                       const void *base, void *row)
{
    return (decode_count_rows(&decoder->scope, 1) &&
            decode_fields(&decoder->scope, schema, object, base, row)) ||
           refuse(decoder, "\"%s\" is missing, out of range or of the wrong type",
                  decoder->scope.bad_key ?: "");
}

/* Nothing depends on the date, so one that cannot be parsed is merely unknown. */
static int64_t decode_date(const char *text)
{
    g_autoptr(GDateTime) date = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    return date ? g_date_time_to_unix(date) : 0;
}

static bool decode_header(struct decoder *decoder)
{
    g_autoptr(GError) failure = NULL;
    bool names_version_key = json_stream_start_contains(decoder->stream, SNAPSHOT_VERSION_KEY);
    json_auto_t *header = next_object(decoder, &failure);
    int64_t version, ranks;
    bool has_version = decode_integer(json_object_get(header, SNAPSHOT_VERSION_KEY), 1, INT32_MAX, &version);
    if (failure && (names_version_key || failure->code != ERROR_NOT_A_JOB))
        g_propagate_error(decoder->error, g_steal_pointer(&failure));
    else if (!has_version && (names_version_key || json_object_get(header, SNAPSHOT_VERSION_KEY)))
        refuse(decoder, "the first object does not give the format's version as a number");
    else if (!has_version)
        g_set_error(
            decoder->error, MPIWHY_ERROR, ERROR_NOT_A_JOB,
            "is neither a snapshot nor a core; `mpiwhy snapshot` saves one, and a compressed file must "
            "be unpacked first");
    else if (version > SNAPSHOT_VERSION)
        g_set_error(decoder->error, MPIWHY_ERROR, ERROR_FAILED,
                    "has version %" PRId64
                    " of the format, and this mpiwhy reads up to %d; use a newer mpiwhy",
                    version, SNAPSHOT_VERSION);
    else if (!decode_integer(json_object_get(header, "ranks"), 1, SNAPSHOT_MAX_RANKS, &ranks))
        g_set_error(decoder->error, MPIWHY_ERROR, ERROR_FAILED,
                    "does not have 1 to %d ranks, which is the limit; diagnose the live job",
                    SNAPSHOT_MAX_RANKS);
    else {
        decoder->scope.ranks = (int)ranks;
        decoder->snapshot->size_known = false;
        decoder->snapshot->date = decode_date(json_string_value(json_object_get(header, "saved")));
        return decode_row(decoder, &snapshot_schema, header, NULL, decoder->snapshot) &&
               (anomaly_list_is_valid(decoder->snapshot->anomalies, (int)ranks) ||
                refuse(decoder, "there are over %d anomalies, or one lacks its kind, its call or its ranks",
                       MAX_ANOMALIES));
    }
    return false;
}

static bool decode_location(struct decoder *decoder, const json_t *object)
{
    struct location location = { 0 };
    const struct location *base = snapshot_location(decoder->snapshot, decoder->snapshot->locations->len - 1);
    if (!decode_row(decoder, &location_schema, object, base, &location))
        return false;
    snapshot_add_location(decoder->snapshot, location);
    return true;
}

static bool decode_stack(struct decoder *decoder, const json_t *object)
{
    const json_t *numbers = json_object_get(object, "frames"),
                 *is_complete = json_object_get(object, "whole");
    size_t depth = json_array_size(numbers);
    if (depth == 0 || depth > SNAPSHOT_MAX_FRAMES || !decode_count_rows(&decoder->scope, depth))
        return refuse(decoder, "a stack must have 1 to %d frames", SNAPSHOT_MAX_FRAMES);
    if (!json_is_boolean(is_complete))
        return refuse(decoder, "a stack lacks the key \"whole\"");
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(depth);
    for (size_t i = 0; i < depth; i++) {
        int64_t site;
        if (!decode_integer(json_array_get(numbers, i), 1, decoder->snapshot->locations->len - 1, &site))
            return refuse(decoder, "a frame refers to no \"place\"");
        g_ptr_array_add(frames, (void *)snapshot_location(decoder->snapshot, site));
    }
    g_ptr_array_add(decoder->scope.stacks,
                    (void *)snapshot_intern_stack(decoder->snapshot,
                                                  (const struct location *const *)frames->pdata, depth,
                                                  json_is_true(is_complete)));
    return true;
}

/* The table grows as ranks are read, so a header that claims many ranks allocates nothing. */
static bool decode_rank(struct decoder *decoder, const json_t *object)
{
    int index = snapshot_size(decoder->snapshot);
    if (index == decoder->scope.ranks)
        return refuse(decoder, "there are more than the %d ranks announced", index);
    if (!decode_histories(&decoder->scope, json_object_get(object, "new_histories"), decoder->snapshot))
        return refuse(decoder, "a history lacks its calls, or refers to no \"stack\"");
    g_array_set_size(decoder->snapshot->ranks, index + 1);
    struct rank *rank = snapshot_rank(decoder->snapshot, index);
    if (!decode_row(decoder, &rank_schema, object, index > 0 ? rank - 1 : NULL, rank))
        return false;
    const char *problem = validate_rank(rank, decoder->scope.ranks);
    return !problem || refuse(decoder, "in rank %d, %s", index, problem);
}

static bool is_numbered(const json_t *object, const char *kind, int64_t number)
{
    return decode_integer(json_object_get(object, kind), number, number, &number);
}

static bool decode_body(struct decoder *decoder)
{
    for (bool ok = true; ok;) {
        json_auto_t *object = next_object(decoder, decoder->error);
        int ranks = snapshot_size(decoder->snapshot);
        if (!object)
            ok = false;
        else if (is_numbered(object, "rank", ranks))
            ok = decode_rank(decoder, object);
        else if (is_numbered(object, "place", decoder->snapshot->locations->len))
            ok = decode_location(decoder, object);
        else if (is_numbered(object, "stack", decoder->scope.stacks->len))
            ok = decode_stack(decoder, object);
        else if (is_numbered(object, "end", ranks) && ranks == decoder->scope.ranks)
            return true;
        else
            ok = refuse(decoder, "an object is missing, repeated or out of order");
    }
    return false;
}

static bool check_groups(const struct decoder *decoder)
{
    if (validate_count_awaited_members(decoder->snapshot) <= SNAPSHOT_MAX_AWAITED + decoder->scope.rows)
        return true;
    g_set_error(
        decoder->error, MPIWHY_ERROR, ERROR_FAILED,
        "waits in groups with more members than the limit of %d, and 1 for each row; diagnose the live job",
        SNAPSHOT_MAX_AWAITED);
    return false;
}

struct snapshot *snapshot_decode(GIOChannel *channel, GError **error)
{
    SCOPED(json_stream) *stream = json_stream_new(channel);
    SCOPED(snapshot) *snapshot = snapshot_new(0);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new(), histories = g_ptr_array_new();
    g_ptr_array_add(stacks, NULL);
    g_ptr_array_add(histories, NULL);
    struct decoder decoder = {
        stream, snapshot, { .snapshot = snapshot, .stacks = stacks, .histories = histories }, error
    };
    return decode_header(&decoder) && decode_body(&decoder) && check_groups(&decoder)
               ? g_steal_pointer(&snapshot)
               : NULL;
}
