/* Events reach a file or a FIFO as complete lines, and never block the watcher. */
#include "tests/unit/unit.h"
#include "watch/event_sink.h"

#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char *directory, *path;

static void set_up(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    directory = g_dir_make_tmp(NULL, NULL);
    path = g_build_filename(directory, "events", NULL);
}

static void tear_down(void)
{
    unlink(path);
    rmdir(directory);
}

static void put(struct event_sink *sink, enum event_kind kind, int count)
{
    for (struct event event = event_new(kind); count > 0; count--)
        event_sink_put(sink, &event);
}

/* Every line must be complete. */
static json_t *parse_lines(const char *text)
{
    ck_assert(g_str_has_suffix(text, "\n"));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    json_t *events = json_array();
    for (char **line = lines; line[1]; line++)
        ck_assert_int_eq(json_array_append_new(events, json_loads(*line, 0, NULL)), 0);
    return events;
}

static json_t *read_all_events(struct event_sink *sink, int reader)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char bytes[1000];
    for (ssize_t length; event_sink_flush(sink), (length = read(reader, bytes, sizeof bytes)) > 0;)
        g_string_append_len(text, bytes, length);
    return parse_lines(text->str);
}

static json_t *value_at(const json_t *events, size_t index, const char *key)
{
    return json_object_get(json_array_get(events, index), key);
}

static const char *const pieces[] = { "a", "\"", "\\", "\n", "\x01", "\xff", "\u00e9", "\U0001f600" };

START_TEST(any_text_fits_in_a_line)
{
    g_autoptr(GString) text = g_string_new(NULL);
    while (text->len < 1000000)
        g_string_append(text, pieces[_i]);
    struct event event = event_new(EVENT_ANOMALY);
    event.host = event.culprits = event.waiting = event.call = event.location = text->str;
    event.stack = event.earlier_calls = event.message = text->str;
    event.cause = "late";
    g_autofree char *line = event_format(&event, 0);
    ck_assert_uint_lt(strlen(line), EVENT_LINE_BYTES);
    json_auto_t *events = parse_lines(line);
    ck_assert_uint_eq(json_array_size(events), 1);
    ck_assert_str_eq(json_string_value(value_at(events, 0, "cause")), "late");
    const char *message = json_string_value(value_at(events, 0, "message"));
    ck_assert(g_str_has_suffix(message, "...") && strlen(message) > 100 && !strchr(message, '"'));
}
END_TEST

START_TEST(a_slow_reader_loses_anomalies_first_and_learns_how_many)
{
    enum { MANY = 2000 };
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    int reader = open(path, O_RDONLY | O_NONBLOCK);
    SCOPED(event_sink) *sink = event_sink_open(path, NULL);
    put(sink, EVENT_ANOMALY, MANY);
    put(sink, EVENT_DEADLOCK, 1);
    put(sink, EVENT_ANOMALY, MANY);
    json_auto_t *events = read_all_events(sink, reader);
    size_t count = json_array_size(events);
    const char *why;
    ck_assert_uint_eq(event_sink_undelivered(sink, &why), 2 * MANY + 1 - count);
    ck_assert_str_eq(why, "the reader was too slow");
    ck_assert_int_eq(json_integer_value(value_at(events, count - 1, "dropped")), 2 * MANY + 1 - count);
    ck_assert_str_eq(json_string_value(value_at(events, count - EVENT_SINK_BACKLOG, "event")), "deadlock");
}
END_TEST

START_TEST(a_new_reader_gets_what_came_while_there_was_none)
{
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    SCOPED(event_sink) *sink = event_sink_open(path, NULL);
    for (int count = 1; count <= 2; count++) {
        put(sink, EVENT_STALLED, count);
        int reader = open(path, O_RDONLY | O_NONBLOCK);
        json_auto_t *events = read_all_events(sink, reader);
        ck_assert_uint_eq(json_array_size(events), count);
        close(reader);
    }
}
END_TEST

START_TEST(a_full_file_keeps_no_half_line)
{
    enum { ROOM = 2000, COUNT = 20 };
    SCOPED(event_sink) *sink = event_sink_open(path, NULL);
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ ROOM, limit.rlim_max });
    put(sink, EVENT_ANOMALY, COUNT);
    setrlimit(RLIMIT_FSIZE, &limit);
    g_autofree char *text = NULL;
    ck_assert(g_file_get_contents(path, &text, NULL, NULL));
    json_auto_t *events = parse_lines(text);
    const char *why;
    ck_assert_uint_lt(json_array_size(events), COUNT);
    ck_assert_uint_eq(json_array_size(events) + event_sink_undelivered(sink, &why), COUNT);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, any_text_fits_in_a_line, 0, G_N_ELEMENTS(pieces));
    tcase_add_test(tests, a_slow_reader_loses_anomalies_first_and_learns_how_many);
    tcase_add_test(tests, a_new_reader_gets_what_came_while_there_was_none);
    tcase_add_test(tests, a_full_file_keeps_no_half_line);
}
