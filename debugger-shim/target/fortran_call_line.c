#include "target/fortran_call_line.h"

#include "common/foreach.h"
#include "target/binary_private.h"
#include "target/callee.h"
#include "target/compile_unit.h"
#include "target/demangle.h"
#include "target/fortran_source.h"

#include <dwarf.h>

enum { MAX_FUNCTION_BYTES = 1 << 20, MAX_BLOCK_NESTING = 64 };

struct statement {
    int first_line, last_line;
    guint calls; /* instructions that have one of its lines */
};

/* One procedure's calls of one callee. */
struct calls {
    const GPtrArray *source;
    int first_line, last_line; /* of the procedure */
    GArray *statements; /* in order */
    guint count, before, alike; /* instructions: all, those before ours, and those with the line of ours */
};

static void calls_clear(struct calls *calls)
{
    g_array_unref(calls->statements);
}

/* The `main` that calls the program has no statements of its own. */
static bool may_be_wrong(const struct source_location *caller)
{
    return caller->file && caller->die.addr && g_strcmp0(caller->function, "main") != 0 &&
           compile_unit_is_by(caller->die, "GNU Fortran");
}

/* The symbol of a generic procedure, such as mpi_wait_f08_ or sum_r8, begins with the name in the source. */
static bool may_name(const char *written, const char *callee)
{
    const char *colon = strrchr(callee, ':'), *name = colon ? colon + 1 : callee;
    size_t length = strlen(written);
    return g_ascii_strncasecmp(name, written, length) == 0 && (name[length] == '\0' || name[length] == '_');
}

static struct calls find_statements(struct binary *binary, const struct source_location *caller,
                                    const char *callee)
{
    static GRegex *pattern;
    pattern = pattern
                  ?: g_regex_new("^(?![c*]\\s)[^!'\"]*\\bcall\\s+(?:\\w+%)*(\\w+)",
                                 G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    Dwarf_Die function = caller->die;
    struct calls calls = { .statements = g_array_new(FALSE, FALSE, sizeof(struct statement)) };
    if (dwarf_decl_line(&function, &calls.first_line) != 0 || calls.first_line < 1 || !callee ||
        !(calls.source = compile_unit_source(binary, caller->file)))
        return calls;
    for (int line = calls.first_line, interfaces = 0; line <= (int)calls.source->len; line++) {
        const char *text = calls.source->pdata[line - 1];
        calls.last_line = line;
        if (fortran_ends_procedure(text, &interfaces))
            break;
        g_autoptr(GMatchInfo) match = NULL;
        g_autofree char *name = g_regex_match(pattern, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
        if (name && may_name(name, callee))
            g_array_append_vals(calls.statements,
                                &(struct statement){ line, fortran_last_line(calls.source, line), 0 }, 1);
    }
    return calls;
}

static struct statement *statement_at(const struct calls *calls, int line)
{
    FOR_EACH (struct statement, statement, calls->statements)
        if (line >= statement->first_line && line <= statement->last_line)
            return statement;
    return NULL;
}

static bool is_in_procedure(const struct calls *calls, int line)
{
    return line >= calls->first_line && line <= calls->last_line;
}

static int line_at(Dwarf_Die *function, Dwarf_Addr pc)
{
    Dwarf_Die unit;
    int line;
    return dwarf_lineno(dwarf_getsrc_die(dwarf_diecu(function, &unit, NULL, NULL), pc), &line) == 0 ? line
                                                                                                    : 0;
}

/* Calls from inlined code are left out. Returns false if the function is too large. */
static bool count_instructions(struct calls *calls, struct code_address call,
                               const struct source_location *caller)
{
    Dwarf_Die function = caller->die;
    uint64_t target = callee_address(call), bias = call.binary->dwarf_bias, budget = MAX_FUNCTION_BYTES;
    Dwarf_Addr base, pc, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&function, at, &base, &pc, &end)) > 0;) {
        for (; pc < end; pc++) {
            if (budget-- == 0)
                return false;
            if (callee_address((struct code_address){ call.binary, pc + bias }) != target ||
                !is_in_procedure(calls, line_at(&function, pc)))
                continue;
            struct statement *statement = statement_at(calls, line_at(&function, pc));
            if (statement)
                statement->calls++;
            calls->alike += line_at(&function, pc) == caller->line;
            calls->count++;
            calls->before += pc + bias < call.offset;
        }
    }
    return true;
}

/* The same for the copies of the callee that were inlined in a procedure, or in one of its blocks. */
static void count_inlined(struct calls *calls, Dwarf_Die *block, const char *callee, int nesting)
{
    Dwarf_Die die;
    for (int end = dwarf_child(block, &die); !end; end = dwarf_siblingof(&die, &die)) {
        Dwarf_Attribute attribute;
        Dwarf_Word line;
        if (dwarf_tag(&die) == DW_TAG_lexical_block && nesting < MAX_BLOCK_NESTING)
            count_inlined(calls, &die, callee, nesting + 1);
        if (dwarf_tag(&die) != DW_TAG_inlined_subroutine || g_strcmp0(dwarf_diename(&die), callee) != 0 ||
            dwarf_formudata(dwarf_attr(&die, DW_AT_call_line, &attribute), &line) != 0)
            continue;
        struct statement *statement = statement_at(calls, (int)line);
        if (statement)
            statement->calls++;
    }
}

static bool has_unmatched_before(const struct calls *calls, int line)
{
    FOR_EACH (const struct statement, statement, calls->statements)
        if (statement->calls == 0 && statement->last_line < line)
            return true;
    return false;
}

/* A stray instruction belongs to the one statement that has none, or else to the one such statement in the
 * block whose line it has. */
static int line_of_stray(const struct calls *calls, int line)
{
    enum { MAX_UNMATCHED = 64 };
    int unmatched = 0, last = 0, in_block = 0, last_in_block = 0;
    FOR_EACH (const struct statement, statement, calls->statements) {
        if (statement->calls > 0)
            continue;
        if (++unmatched > MAX_UNMATCHED)
            return 0;
        last = statement->first_line;
        int opener = fortran_enclosing_line(calls->source, calls->first_line, last);
        if (line >= opener && line <= fortran_last_line(calls->source, opener)) {
            in_block++;
            last_in_block = last;
        }
    }
    if (calls->alike != 1)
        return 0;
    return in_block == 1                                              ? last_in_block
           : unmatched == 1 && calls->count == calls->statements->len ? last
                                                                      : 0;
}

static bool may_be_line_of_loop(const struct calls *calls, const struct statement *statement)
{
    return (char *)statement != calls->statements->data &&
           fortran_is_last_in_loop(calls->source, statement->last_line);
}

/* A generic name may hide the callee, and then the line is right unless it is the procedure's. */
static int line_without_statement(const struct calls *calls, int line)
{
    return line == calls->first_line ? 0 : line;
}

/* Only in unoptimized code are the instructions in the order of their statements. */
static int choose_line(const struct calls *calls, const struct source_location *caller)
{
    const struct statement *own = statement_at(calls, caller->line);
    if (calls->count == calls->statements->len && calls->before < calls->count &&
        compile_unit_is_unoptimized(caller->die)) {
        const struct statement *in_order = &g_array_index(calls->statements, struct statement, calls->before);
        return in_order == own ? caller->line : in_order->first_line;
    }
    if (own)
        return own->calls > 1 && has_unmatched_before(calls, caller->line) ? 0 : caller->line;
    return has_unmatched_before(calls, INT_MAX) ? line_of_stray(calls, caller->line)
                                                : line_without_statement(calls, caller->line);
}

int fortran_call_line(struct code_address call, const struct source_location *caller)
{
    if (!may_be_wrong(caller))
        return caller->line;
    const char *callee = callee_of(call).name;
    __attribute__((cleanup(calls_clear))) struct calls calls =
        find_statements(call.binary, caller, callee ? demangle(callee) : NULL);
    if (calls.statements->len == 0 || !is_in_procedure(&calls, caller->line))
        return line_without_statement(&calls, caller->line);
    const struct statement *own = statement_at(&calls, caller->line);
    if (own && !may_be_line_of_loop(&calls, own))
        return caller->line;
    return count_instructions(&calls, call, caller) ? choose_line(&calls, caller) : 0;
}

int fortran_inlined_call_line(struct binary *binary, const struct source_location *caller, const char *callee)
{
    if (!may_be_wrong(caller))
        return caller->line;
    __attribute__((cleanup(calls_clear))) struct calls calls = find_statements(binary, caller, callee);
    if (calls.statements->len == 0 || !is_in_procedure(&calls, caller->line))
        return line_without_statement(&calls, caller->line);
    const struct statement *own = statement_at(&calls, caller->line);
    if (own && may_be_line_of_loop(&calls, own)) {
        Dwarf_Die function = caller->die;
        count_inlined(&calls, &function, callee, 0);
        return has_unmatched_before(&calls, caller->line) ? 0 : caller->line;
    }
    if (own)
        return caller->line;
    return calls.statements->len == 1 ? g_array_index(calls.statements, struct statement, 0).first_line : 0;
}
