#include "report/html/locations.h"

#include "report/format.h"
#include "report/html/source_files.h"
#include "report/html/string_table.h"

enum { LINES_AROUND = 3, MOST_EXCERPTS = 500, LONGEST_LINE = 240, TAB_WIDTH = 8 };

struct places {
    json_t *list, *files;
    GHashTable *indexes; /* by the place's address */
    GHashTable *file_indexes; /* from 1, by struct source_file */
    struct source_files *sources;
    int excerpts;
};

struct places *places_new(const struct snapshot *snapshot, enum source_policy policy)
{
    struct places *places = g_new(struct places, 1);
    *places = (struct places){ json_pack("[n]"),
                               json_array(),
                               g_hash_table_new(NULL, NULL),
                               g_hash_table_new(NULL, NULL),
                               source_files_new(snapshot, policy),
                               0 };
    return places;
}

void places_free(struct places *places)
{
    json_decref(places->list);
    json_decref(places->files);
    g_hash_table_unref(places->indexes);
    g_hash_table_unref(places->file_indexes);
    source_files_free(places->sources);
    g_free(places);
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

static int add_file(struct places *places, const struct source_file *source, const char *path)
{
    int number = GPOINTER_TO_INT(g_hash_table_lookup(places->file_indexes, source));
    if (!number) {
        g_autofree char *name = g_path_get_basename(path);
        json_array_append_new(places->files, json_pack("{soss?s{}}", "name", json_printable(name), "gap",
                                                       source->gap, "lines"));
        number = (int)json_array_size(places->files);
        g_hash_table_insert(places->file_indexes, (void *)source, GINT_TO_POINTER(number));
    }
    return number - 1;
}

static void put_excerpt(struct places *places, const struct place *place, json_t *object)
{
    const struct source_file *source = source_files_get(places->sources, place);
    int file = add_file(places, source, place->file);
    json_object_update_new(object, json_pack("{sisi}", "file", file, "line", place->line));
    if (!source->lines || place->line < 1 || place->line > source->line_count)
        return;
    json_t *lines = json_object_get(json_array_get(places->files, file), "lines");
    for (int line = MAX(place->line - LINES_AROUND, 1);
         line <= MIN(place->line + LINES_AROUND, source->line_count); line++) {
        g_autofree char *number = g_strdup_printf("%d", line);
        json_object_set_new(lines, number, line_json(source->lines[line - 1]));
    }
}

int places_add(struct places *places, const struct place *place)
{
    int index = place ? GPOINTER_TO_INT(g_hash_table_lookup(places->indexes, place)) : 0;
    if (!place || index)
        return index;
    g_autofree char *whole = words_place(place), *where = words_frame(place);
    json_t *object =
        json_pack("{sosososb}", "text", json_printable(whole), "name", json_printable(place->function),
                  "where", json_printable(where), "mpi", place->owner == OWNER_MPI);
    if (place_is_users_line(place) && places->excerpts++ < MOST_EXCERPTS)
        put_excerpt(places, place, object);
    index = (int)json_array_size(places->list);
    json_array_append_new(places->list, object);
    g_hash_table_insert(places->indexes, (void *)place, GINT_TO_POINTER(index));
    return index;
}

void places_put(const struct places *places, json_t *page)
{
    json_object_set(page, "places", places->list);
    json_object_set(page, "files", places->files);
}
