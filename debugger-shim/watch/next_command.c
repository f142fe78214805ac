#include "watch/next_command.h"

#include "common/printable.h"
#include "common/procfs.h"
#include "scheduler/scheduler.h"

#include <stdlib.h>

static void append_word(GString *command, const char *word)
{
    bool is_plain = g_regex_match_simple("^[\\w@%+=:,./-]+$", word, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
    g_autofree char *quoted = is_plain ? g_strdup(word) : g_shell_quote(word);
    g_string_append_printf(command, " %s", quoted);
}

/* A scheduler's name for the job also works on a login node, where its pid does not. */
static char *scheduler_target(const struct watch_loop *loop)
{
    for (const struct scheduler *const *scheduler = schedulers; loop->options.starter && *scheduler;
         scheduler++) {
        const char *id = getenv((*scheduler)->job_id_variable);
        if (id && g_ascii_isdigit(id[0]))
            return g_strdup_printf("%s:%s", (*scheduler)->name, id);
    }
    return g_strdup(live_job_get_job(loop->watched->live_job)->scheduler_id);
}

static void print_command(const struct watch_loop *loop, const char *purpose, const char *command)
{
    g_autofree char *target = scheduler_target(loop);
    if (target)
        print_warning("to see %s, run: %s %s", purpose, command, target);
    else
        print_warning("to see %s, run this on %s: %s %d", purpose, g_get_host_name(), command, loop->pid);
}

void next_command_print_for_live_job(const struct watch_loop *loop)
{
    print_command(loop, "every rank's stack", "mpiwhy stacks");
}

void next_command_print_for_running_job(const struct watch_loop *loop)
{
    print_command(loop, "the ranks' lines and values", "mpiwhy");
}

void next_command_print_for_ended_job(const struct watch_loop *loop)
{
    g_autoptr(GString) command = g_string_new(NULL);
    if (loop->has_saved) {
        g_autofree char *path = g_canonicalize_filename(loop->options.save, NULL);
        append_word(command, path);
        print_warning(
            "to get a page with every rank's stack, variables and messages, run: mpiwhy --html%s >hang.html",
            command->str);
        return;
    }
    g_auto(GStrv) words =
        loop->options.starter ? procfs_read_strings(loop->options.starter, "cmdline") : NULL;
    bool is_launcher = false;
    for (char **word = words; word && *word; word++) {
        if (is_launcher)
            append_word(command, *word);
        is_launcher |= g_str_equal(*word, "--");
    }
    if (command->len > 0)
        print_warning(
            "to save the next hang for a closer look, run: mpiwhy run --kill --save hang.jsonl --%s",
            command->str);
}
