#include "python/source_stamp.h"

#include "common/hash3.h"
#include "common/process_start.h"
#include "common/procfs.h"
#include "common/timed_file.h"
#include "mpir/error_protocol.h"
#include "snapshot/snapshot.h"
#include "target/core.h"

enum { LARGEST_FILE = 16 << 20 };

static uint64_t start_by_recorder(struct process *process)
{
    uint64_t address;
    struct timespec started;
    return process_has_recorder(process) && process_find_symbol(process, RECORDED_START_SYMBOL, &address) &&
                   process_read(process, address, &started, sizeof started)
               ? timespec_ns(started)
               : 0;
}

/* gcore leaves the process running. */
static uint64_t start_if_alive(const struct core *core)
{
    g_auto(GStrv) environment = procfs_read_strings(core->pid, "environ");
    bool is_same = *environment && procfs_stat(core->pid).parent == core->parent_pid &&
                   g_strv_equal((const char *const *)environment, (const char *const *)core->environment);
    return is_same ? process_start_ns(core->pid) : 0;
}

static uint64_t start_by_slurm(const struct core *core)
{
    return g_ascii_strtoull(g_environ_getenv(core->environment, "SLURM_JOB_START_TIME") ?: "", NULL, 10) *
           SECONDS;
}

/* A core itself does not say when its process began. */
uint64_t source_stamp_start_ns(struct process *process)
{
    const struct core *core = process_core(process);
    if (!core)
        return process_start_ns(process_pid(process));
    uint64_t started_ns = start_by_recorder(process) ?: start_if_alive(core) ?: start_by_slurm(core);
    return started_ns <= timespec_ns(core->written) ? started_ns : 0;
}

uint64_t source_stamp_digest(const GString *text)
{
    enum { DIGITS = 16 };
    g_autofree char *digits = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)text->str, text->len);
    digits[DIGITS] = '\0';
    return g_ascii_strtoull(digits, NULL, 16);
}

/* A core file, a log or another user's job can name any file as its script, such as a private key. */
static bool is_script(const char *real_path, const GString *text)
{
    return g_str_has_suffix(real_path, ".py") ||
           g_regex_match_simple("^#!.*python", text->str, G_REGEX_RAW, 0);
}

/* Returns 0 unless the file is a script. It is read once for all ranks and inspections, since any change to
 * it gives it another ctime. */
static uint64_t digest_of(const char *real_path, const struct stat *status)
{
    static GHashTable *known;
    known = known ?: hash3_new(NULL);
    uint64_t changed = timespec_ns(status->st_ctim);
    void *digest = hash3_get(known, changed, (int64_t)status->st_dev, (int64_t)status->st_ino);
    if (!digest) {
        struct stat read;
        g_autoptr(GString) text = timed_file_read_end(real_path, LARGEST_FILE, &read);
        if (text && timespec_ns(read.st_ctim) == changed && read.st_ino == status->st_ino &&
            is_script(real_path, text))
            digest = GSIZE_TO_POINTER(source_stamp_digest(text));
        hash3_set(known, changed, (int64_t)status->st_dev, (int64_t)status->st_ino, digest);
    }
    return GPOINTER_TO_SIZE(digest);
}

void source_stamp(struct location *location, const char *path, uint64_t started_ns)
{
    struct stat status;
    g_autofree char *real_path = NULL;
    if (*location->file != '/' || !timed_file_stat(path, &status, &real_path) || !S_ISREG(status.st_mode) ||
        timed_file_changed_ns(&status) > started_ns)
        return;
    location->source_digest = digest_of(real_path, &status);
    location->module_mtime_ns = location->source_digest ? timespec_ns(status.st_mtim) : 0;
}
