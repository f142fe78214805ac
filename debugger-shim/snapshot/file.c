#include "snapshot/file.h"

#include "common/error.h"
#include "snapshot/decode.h"
#include "snapshot/encode.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static struct snapshot *read_file(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_DENIED, "cannot be opened: %s; check its owner and mode",
                    g_strerror(errno));
        return NULL;
    }
    g_autoptr(GIOChannel) channel = g_io_channel_unix_new(fd);
    g_io_channel_set_close_on_unref(channel, TRUE);
    return snapshot_decode(channel, error);
}

static void trim_contents(struct queue_entry *entry, size_t data_bytes)
{
    g_autoptr(GBytes) saved = g_steal_pointer(&entry->data);
    if (data_bytes == 0)
        entry->data_unread_reason = NULL;
    else if (saved)
        entry->data = g_bytes_new_from_bytes(saved, 0, MIN(data_bytes, g_bytes_get_size(saved)));
    else if (!entry->data_unread_reason)
        entry->data_unread_reason = g_intern_static_string("the snapshot was saved without --data");
}

struct snapshot *snapshot_load(const char *path, size_t data_bytes, GError **error)
{
    struct snapshot *snapshot = read_file(path, error);
    if (!snapshot) {
        g_prefix_error(error, "%s ", path);
        return NULL;
    }
    FOR_EACH (struct rank, rank, snapshot->ranks)
        for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
            FOR_EACH (struct queue_entry, entry, rank->queues.of[op_class].entries)
                trim_contents(entry, op_class == mqs_pending_receives ? 0 : data_bytes);
    return snapshot;
}

/* Closes `fd`. Returns 0 or an errno. */
static int write_file(const struct snapshot *snapshot, int fd)
{
    FILE *out = fdopen(fd, "w");
    if (!out) {
        close(fd);
        return ENOMEM;
    }
    sighandler_t previous = signal(SIGXFSZ, SIG_IGN); /* or RLIMIT_FSIZE would kill us half way */
    snapshot_encode(snapshot, out);
    int failure = fflush(out) != 0 || ferror(out) || fsync(fd) != 0 ? errno ?: EIO : 0;
    if (fclose(out) != 0 && !failure)
        failure = errno;
    signal(SIGXFSZ, previous);
    return failure;
}

static bool reads_back(const char *path, GError **error)
{
    SCOPED(snapshot) *again = read_file(path, error);
    g_prefix_error(error, "nothing was saved, because the snapshot ");
    return again;
}

static bool set_write_error(const char *path, int failure, GError **error)
{
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot write %s: %s; save it somewhere else", path,
                g_strerror(failure));
    return false;
}

/* Creates a temporary file beside `path`. Returns its descriptor, or -1. */
static int open_temp_file(const char *path, char **temp_path_ret, GError **error)
{
    struct stat status;
    int failure = lstat(path, &status) == 0 ? 0 : errno;
    if (!failure && !S_ISREG(status.st_mode)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "%s is not a plain file, so it was left alone; name a new file", path);
        return -1;
    }
    if (failure && (failure != ENOENT || !*path)) {
        set_write_error(path, failure, error);
        return -1;
    }
    g_autofree char *directory = g_path_get_dirname(path);
    *temp_path_ret = g_build_filename(directory, ".mpiwhy-XXXXXX", NULL);
    int fd = g_mkstemp_full(*temp_path_ret, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        set_write_error(path, errno, error);
    return fd;
}

bool snapshot_check_path(const char *path, GError **error)
{
    g_autofree char *temp_path = NULL;
    int fd = open_temp_file(path, &temp_path, error);
    if (fd < 0)
        return false;
    close(fd);
    unlink(temp_path);
    return true;
}

static const char *current_temp_path;

void snapshot_remove_temp_file(void)
{
    if (current_temp_path)
        unlink(current_temp_path);
}

/* g_file_set_contents() would also rename a temporary file, but it cannot stream the text or check it
 * first. */
static bool save_atomically(const struct snapshot *snapshot, const char *path, GError **error)
{
    g_autofree char *temp_path = NULL;
    int fd = open_temp_file(path, &temp_path, error);
    if (fd < 0)
        return false;
    current_temp_path = temp_path;
    int failure = write_file(snapshot, fd);
    bool is_valid = !failure && reads_back(temp_path, error);
    if (is_valid && rename(temp_path, path) != 0)
        failure = errno;
    if (failure || !is_valid)
        snapshot_remove_temp_file();
    current_temp_path = NULL;
    return failure ? set_write_error(path, failure, error) : is_valid;
}

/* Ctrl-C or a scheduler's warning would leave the temporary file behind, so those signals are blocked. */
bool snapshot_save(const struct snapshot *snapshot, const char *path, GError **error)
{
    sigset_t blocked, previous;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGHUP);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    bool saved = save_atomically(snapshot, path, error);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return saved;
}
