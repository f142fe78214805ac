#include "report/html/document.h"

#include <glib.h>
#include <string.h>

/* The text report is cut at this length, because its notes may differ for every rank. */
enum { LONGEST_REPORT = 1 << 16 };

/* The assembler reads the files. local.mk makes this object depend on them. */
#define PART(file) ".incbin \"report/html/app/" file "\"\n"
#define BUILD_IN(name, parts) \
    extern const char(name)[] __attribute__((visibility("hidden"))); \
    __asm__(".pushsection .rodata\n" #name ":\n" parts ".byte 0\n.popsection")

// clang-format off
BUILD_IN(page_template, PART("page.html"));
BUILD_IN(page_style, PART("page.css"));
BUILD_IN(page_script, PART("data.js") PART("dom.js") PART("format.js") PART("call_path.js") PART("variables.js")
                      PART("findings.js") PART("graph_layout.js") PART("graph.js") PART("source.js") PART("queues.js")
                      PART("stacks.js") PART("rank_panel.js") PART("anomaly_timeline.js") PART("address.js")
                      PART("main.js"));
// clang-format on

static void print_digest(const char *text, FILE *out)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    g_autofree char *base64 = g_base64_encode(digest, size);
    fprintf(out, "sha256-%s", base64);
}

/* Inside a script element only `<` can begin markup, and in JSON it occurs only in strings. */
static int print_json_piece(const char *piece, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (piece[i] == '<')
            fputs_unlocked("\\u003c", out);
        else
            fputc_unlocked(piece[i], out);
    }
    return 0;
}

static void print_report(const char *report, FILE *out)
{
    const char *last_break = memrchr(report, '\n', strnlen(report, LONGEST_REPORT));
    size_t length = last_break ? last_break - report + 1 : 0;
    g_autofree char *escaped = g_markup_escape_text(report, (gssize)length);
    fprintf(out, "%s%s", escaped, report[length] ? "...\n" : "");
}

void document_print(const json_t *data, const char *report, FILE *out)
{
    /* Every second piece of the template is the name of a placeholder. */
    g_auto(GStrv) pieces = g_strsplit(page_template, "@@", -1);
    for (size_t i = 0; pieces[i]; i++) {
        const char *piece = pieces[i], *part = g_str_has_prefix(piece, "style") ? page_style : page_script;
        if (i % 2 == 0)
            fputs(piece, out);
        else if (g_str_equal(piece, "data"))
            json_dump_callback(data, print_json_piece, out, JSON_COMPACT | JSON_ENSURE_ASCII);
        else if (g_str_equal(piece, "report"))
            print_report(report, out);
        else if (g_str_equal(piece, "date"))
            fputs(json_string_value(json_object_get(data, "date")), out);
        else if (g_str_has_suffix(piece, "-digest"))
            print_digest(part, out);
        else
            fputs(part, out);
    }
}
