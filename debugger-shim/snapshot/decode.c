#include "snapshot/decode.h"

#include "common/error.h"
#include "snapshot/fields.h"
#include "snapshot/json_stream.h"
#include "snapshot/validate.h"

#include <inttypes.h>

struct decoder {
    struct parts *parts;
    struct snapshot *snapshot;
    struct field_scope scope;
    GError **error;
};

G_GNUC_PRINTF(2, 3) static bool refuse(const struct decoder *decoder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *fault = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (decoder->scope.rows > decoder->scope.most_rows)
        g_set_error(decoder->error, MPIWHY_ERROR, ERROR_FAILED,
                    "has more rows than the limit of %d, or of %d for each byte; diagnose the live job",
                    SNAPSHOT_MAX_ROWS, SNAPSHOT_MAX_ROWS_A_BYTE);
    else
        g_set_error(decoder->error, MPIWHY_ERROR, ERROR_FAILED,
                    "is damaged at line %zu: %s; copy it again, unchanged", parts_line(decoder->parts),
                    fault);
    return false;
}

static json_t *next_part(struct decoder *decoder, GError **error)
{
    json_t *part = parts_next(decoder->parts, error);
    decoder->scope.most_rows = MIN(parts_bytes(decoder->parts) * SNAPSHOT_MAX_ROWS_A_BYTE, SNAPSHOT_MAX_ROWS);
    return part;
}

static bool decode_row(struct decoder *decoder, const struct schema *schema, const json_t *part,
                       const void *base, void *row)
{
    return (fields_count_rows(&decoder->scope, 1) &&
            fields_decode(&decoder->scope, schema, part, base, row)) ||
           refuse(decoder, "\"%s\" is missing, out of range or of the wrong type",
                  decoder->scope.bad_key ?: "");
}

static bool decode_head(struct decoder *decoder)
{
    g_autoptr(GError) failure = NULL;
    json_auto_t *head = next_part(decoder, &failure);
    int64_t version, ranks;
    bool has_version = fields_integer(json_object_get(head, SNAPSHOT_VERSION_KEY), 1, INT32_MAX, &version);
    bool seems_ours = parts_mention(decoder->parts, SNAPSHOT_VERSION_KEY);
    if (failure && (seems_ours || failure->code != ERROR_NOT_A_JOB))
        g_propagate_error(decoder->error, g_steal_pointer(&failure));
    else if (!has_version && seems_ours)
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
    else if (!fields_integer(json_object_get(head, "ranks"), 1, SNAPSHOT_MAX_RANKS, &ranks))
        g_set_error(decoder->error, MPIWHY_ERROR, ERROR_FAILED,
                    "does not have 1 to %d ranks, which is the limit; diagnose the live job",
                    SNAPSHOT_MAX_RANKS);
    else {
        decoder->scope.ranks = (int)ranks;
        decoder->snapshot->size_known = false;
        return decode_row(decoder, &snapshot_schema, head, NULL, decoder->snapshot) &&
               (anomaly_list_is_valid(decoder->snapshot->anomalies, (int)ranks) ||
                refuse(decoder, "there are over %d anomalies, or one lacks its kind, its call or its ranks",
                       MAX_ANOMALIES));
    }
    return false;
}

static bool decode_place(struct decoder *decoder, const json_t *part)
{
    struct location location = { 0 };
    const struct location *base = snapshot_location(decoder->snapshot, decoder->snapshot->locations->len - 1);
    if (!decode_row(decoder, &location_schema, part, base, &location))
        return false;
    snapshot_add_location(decoder->snapshot, location);
    return location.owner <= OWNER_RECORDER || refuse(decoder, "a place has no owner");
}

static bool decode_stack(struct decoder *decoder, const json_t *part)
{
    const json_t *numbers = json_object_get(part, "frames"), *whole = json_object_get(part, "whole");
    size_t depth = json_array_size(numbers);
    if (depth == 0 || depth > SNAPSHOT_MAX_FRAMES || !fields_count_rows(&decoder->scope, depth))
        return refuse(decoder, "a stack must have 1 to %d frames", SNAPSHOT_MAX_FRAMES);
    if (!json_is_boolean(whole))
        return refuse(decoder, "a stack does not say whether it is whole");
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(depth);
    for (size_t i = 0; i < depth; i++) {
        int64_t site;
        if (!fields_integer(json_array_get(numbers, i), 1, decoder->snapshot->locations->len - 1, &site))
            return refuse(decoder, "a frame is not one of the places");
        g_ptr_array_add(frames, (void *)snapshot_location(decoder->snapshot, site));
    }
    g_ptr_array_add(decoder->scope.stacks,
                    (void *)snapshot_intern_stack(decoder->snapshot,
                                                  (const struct location *const *)frames->pdata, depth,
                                                  json_is_true(whole)));
    return true;
}

/* The table grows as ranks come, so that a header's claim costs nothing. */
static bool decode_rank(struct decoder *decoder, const json_t *part)
{
    int index = snapshot_size(decoder->snapshot);
    if (index == decoder->scope.ranks)
        return refuse(decoder, "there are more than the %d ranks announced", index);
    g_array_set_size(decoder->snapshot->ranks, index + 1);
    struct rank *rank = snapshot_rank(decoder->snapshot, index);
    if (!decode_row(decoder, &rank_schema, part, index > 0 ? rank - 1 : NULL, rank))
        return false;
    const char *fault = validate_rank(rank, decoder->scope.ranks);
    return !fault || refuse(decoder, "in rank %d, %s", index, fault);
}

static bool is_numbered(const json_t *part, const char *kind, int64_t number)
{
    return fields_integer(json_object_get(part, kind), number, number, &number);
}

static bool decode_body(struct decoder *decoder)
{
    for (bool fine = true; fine;) {
        json_auto_t *part = next_part(decoder, decoder->error);
        int ranks = snapshot_size(decoder->snapshot);
        if (!part)
            fine = false;
        else if (is_numbered(part, "rank", ranks))
            fine = decode_rank(decoder, part);
        else if (is_numbered(part, "place", decoder->snapshot->locations->len))
            fine = decode_place(decoder, part);
        else if (is_numbered(part, "stack", decoder->scope.stacks->len))
            fine = decode_stack(decoder, part);
        else if (is_numbered(part, "end", ranks) && ranks == decoder->scope.ranks)
            return true;
        else
            fine = refuse(decoder, "a part is missing, repeated or out of order");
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
    SCOPED(parts) *parts = parts_new(channel);
    SCOPED(snapshot) *snapshot = snapshot_new(0);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    g_ptr_array_add(stacks, NULL);
    struct decoder decoder = { parts, snapshot, { .snapshot = snapshot, .stacks = stacks }, error };
    return decode_head(&decoder) && decode_body(&decoder) && check_groups(&decoder)
               ? g_steal_pointer(&snapshot)
               : NULL;
}
