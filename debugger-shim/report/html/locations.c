#include "report/html/locations.h"

#include "report/format.h"
#include "report/html/string_table.h"

enum { LINES_AROUND = 3, MAX_EXCERPTS = 500, LONGEST_LINE = 240, TAB_WIDTH = 8, FRAMES_AT_EACH_END = 32 };

struct locations {
    json_t *list, *files;
    GHashTable *indexes; /* by the location's address */
    GHashTable *file_indexes; /* from 1, by struct source_file */
    struct source_files *sources;
    int excerpts;
};

struct locations *locations_new(const struct snapshot *snapshot, enum source_policy policy, json_t *page)
{
    struct locations *locations = g_new0(struct locations, 1);
    json_object_set_new(page, "locations", locations->list = json_pack("[n]"));
    json_object_set_new(page, "files", locations->files = json_array());
    locations->indexes = g_hash_table_new(NULL, NULL);
    locations->file_indexes = g_hash_table_new(NULL, NULL);
    locations->sources = source_files_new(snapshot, policy);
    return locations;
}

void locations_free(struct locations *locations)
{
    g_hash_table_unref(locations->indexes);
    g_hash_table_unref(locations->file_indexes);
    source_files_free(locations->sources);
    g_free(locations);
}

static json_t *line_json(const char *line)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; *line && text->len < LONGEST_LINE; line++) {
        if (*line == '\t')
            g_string_append_printf(text, "%*s", TAB_WIDTH - (int)(text->len % TAB_WIDTH), "");
        else
            g_string_append_c(text, *line);
    }
    g_string_append(text, *line ? "..." : "");
    return json_printable(g_strchomp(text->str));
}

static int add_file(struct locations *locations, const struct source_file *source, const char *path)
{
    int number = GPOINTER_TO_INT(g_hash_table_lookup(locations->file_indexes, source));
    if (!number) {
        g_autofree char *name = g_path_get_basename(path);
        json_array_append_new(locations->files, json_pack("{soss?s{}}", "name", json_printable(name),
                                                          "unreadReason", source->unread_reason, "lines"));
        number = (int)json_array_size(locations->files);
        g_hash_table_insert(locations->file_indexes, (void *)source, GINT_TO_POINTER(number));
    }
    return number - 1;
}

static void put_excerpt(struct locations *locations, const struct location *location, json_t *object)
{
    const struct source_file *source = source_files_get(locations->sources, location);
    int file = add_file(locations, source, location->file);
    json_object_update_new(object, json_pack("{sisi}", "file", file, "line", location->line));
    if (!source->lines || location->line < 1 || location->line > source->line_count)
        return;
    g_autofree char *statement = source_files_statement(locations->sources, location);
    if (statement)
        json_object_set_new(object, "statement", line_json(statement));
    json_t *lines = json_object_get(json_array_get(locations->files, file), "lines");
    for (int line = MAX(location->line - LINES_AROUND, 1);
         line <= MIN(location->line + LINES_AROUND, source->line_count); line++) {
        g_autofree char *number = g_strdup_printf("%d", line);
        json_object_set_new(lines, number, line_json(source->lines[line - 1]));
    }
}

int locations_add(struct locations *locations, const struct location *location)
{
    int index = location ? GPOINTER_TO_INT(g_hash_table_lookup(locations->indexes, location)) : 0;
    if (!location || index)
        return index;
    /* The stack tree keeps an offset only where it tells calls apart, as in code without -g. */
    g_autofree char *text = format_location(location),
                    *where = location->offset ? format_line(location) : format_frame(location);
    json_t *object = json_pack("{sosososbsb}", "text", json_printable(text), "name",
                               json_printable(location->function), "where", json_printable(where), "mpi",
                               location->owner == OWNER_MPI, "isUsers", location_is_user_code(location));
    if (location_is_user_line(location) && locations->excerpts++ < MAX_EXCERPTS)
        put_excerpt(locations, location, object);
    index = (int)json_array_size(locations->list);
    json_array_append_new(locations->list, object);
    g_hash_table_insert(locations->indexes, (void *)location, GINT_TO_POINTER(index));
    return index;
}

json_t *locations_add_path(struct locations *locations, const struct location *const *frames, size_t depth)
{
    json_t *path = json_array();
    size_t left_out = minus_or_zero(depth, 2 * (size_t)FRAMES_AT_EACH_END);
    for (size_t i = 0; i < depth; i++) {
        if (i == FRAMES_AT_EACH_END && left_out > 0) {
            json_array_append_new(path, json_integer(-(json_int_t)left_out));
            i += left_out;
        }
        json_array_append_new(path, json_integer(locations_add(locations, frames[i])));
    }
    return path;
}
