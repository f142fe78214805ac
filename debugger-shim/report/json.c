#include "report/json.h"

enum { JSON_FORMAT = 1 };

json_t *json_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

json_t *json_ranks(const rankset *ranks)
{
    json_t *array = json_array();
    FOR_EACH_RANK (rank, ranks)
        json_array_append_new(array, json_integer(rank));
    return array;
}

void json_put_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, json_text(text));
}

void json_put_location(json_t *object, const struct location *location)
{
    if (!location)
        return;
    json_put_text(object, "function", location->function);
    json_put_text(object, "file", location->file);
    if (location->file)
        json_object_set_new(object, "line", json_integer(location->line));
    json_put_text(object, "module", location->module);
}

json_t *json_locations(const struct location *const *locations, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *object = json_object();
        json_put_location(object, locations[i]);
        json_array_append_new(array, object);
    }
    return array;
}

void json_print_document(json_t *body, FILE *out)
{
    json_t *document = json_pack("{si}", "format", JSON_FORMAT);
    json_object_update_new(document, body);
    json_dumpf(document, out, JSON_ENSURE_ASCII);
    fputc('\n', out);
    json_decref(document);
}

void json_begin_document(FILE *out)
{
    fprintf(out, "{\"format\": %d, ", JSON_FORMAT);
}
