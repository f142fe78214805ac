/* Saves an exiting rank's record for mpiwhy-run, as mpir/exit_protocol.h describes. It saves nothing unless
 * the record is certain to be the rank's last. */
#include "mpir/exit_protocol.h"
#include "mpir/recorder/fastpath/journal.h"
#include "mpir/recorder/paths/path_copy.h"
#include "mpir/recorder/threads.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { MAX_TEXTS = 256, TEXT_BYTES = 1 << 15 };

/* The buffer is mapped, because the thread that exits may have little stack. */
struct exit_buffer {
    size_t size, text_size, text_count;
    bool is_too_large, has_room_for_paths;
    const void *text_keys[MAX_TEXTS];
    size_t text_offsets[MAX_TEXTS];
    char texts[TEXT_BYTES];
    char scratch[PATH_MAX];
    uint64_t site;
    union {
        struct exit_header header;
        char bytes[EXIT_RECORD_MAX_BYTES];
    };
};

/* These are read at start-up, because the program may change its environment. */
static char file_name[EXIT_PATH_BYTES];
static uint64_t world_hash;

static void append(struct exit_buffer *buffer, const void *bytes, size_t size)
{
    buffer->is_too_large |= size > sizeof buffer->bytes - buffer->size;
    if (!buffer->is_too_large) {
        memcpy(buffer->bytes + buffer->size, bytes, size);
        buffer->size += size;
    }
}

static void add_row(struct exit_buffer *buffer, enum record_table table, const void *row)
{
    append(buffer, row, record_row_size(table));
    buffer->header.tables[table].count++;
    buffer->header.tables[table].row_size = record_row_size(table);
}

static size_t find_text(const struct exit_buffer *buffer, const void *key)
{
    for (size_t i = 0; i < buffer->text_count; i++)
        if (buffer->text_keys[i] == key)
            return buffer->text_offsets[i];
    return 0;
}

static size_t add_text(struct exit_buffer *buffer, const void *key, const char *text)
{
    size_t size = strlen(text) + 1, offset = buffer->text_size;
    buffer->is_too_large |= buffer->text_count == MAX_TEXTS || size > TEXT_BYTES - offset;
    if (buffer->is_too_large)
        return 0;
    memcpy(buffer->texts + offset, text, size);
    buffer->text_size += size;
    buffer->text_keys[buffer->text_count] = key;
    return buffer->text_offsets[buffer->text_count++] = offset;
}

static const char *encode_call(struct exit_buffer *buffer, const char *call)
{
    return (const char *)(call ? find_text(buffer, call) ?: add_text(buffer, call, call) : 0);
}

static int encode_site_in(struct dl_phdr_info *binary, __attribute__((unused)) size_t size, void *data)
{
    struct exit_buffer *buffer = data;
    uint64_t address = buffer->site - binary->dlpi_addr;
    bool holds = false;
    for (const ElfW(Phdr) *part = binary->dlpi_phdr; part < binary->dlpi_phdr + binary->dlpi_phnum; part++)
        holds |= part->p_type == PT_LOAD && address - part->p_vaddr < part->p_memsz;
    if (!holds || address >> EXIT_SITE_BITS)
        return 0;
    uint64_t path = find_text(buffer, binary->dlpi_phdr);
    if (!path && realpath(*binary->dlpi_name ? binary->dlpi_name : "/proc/self/exe", buffer->scratch))
        path = add_text(buffer, binary->dlpi_phdr, buffer->scratch);
    buffer->site = path << EXIT_SITE_BITS | address;
    return 1;
}

static uint64_t encode_site(void *data, uint64_t site)
{
    struct exit_buffer *buffer = data;
    buffer->site = site;
    return site && dl_iterate_phdr(encode_site_in, buffer) ? buffer->site : 0;
}

static void add_rows_of(struct exit_buffer *buffer, enum record_table table, const struct context *context,
                        int32_t index)
{
    if (table == RECORD_CONTEXTS) {
        struct record_context row = context->row;
        row.call = encode_call(buffer, row.call);
        row.site = encode_site(buffer, row.site);
        add_row(buffer, table, &row);
    }
    for (size_t i = 0; table == RECORD_RUNS && i < context->row.run_count; i++)
        add_row(buffer, table, &context->runs[i]);
    for (size_t i = 0; table == RECORD_STEPS && i < context->step_slots; i++) {
        struct record_step row = context->steps[i];
        if (!row.context)
            continue;
        row.context = index;
        row.type = encode_call(buffer, row.type);
        row.call = encode_call(buffer, row.call);
        row.site = encode_site(buffer, row.site);
        add_row(buffer, table, &row);
    }
    for (size_t i = 0; table == RECORD_CHANNELS && i < context->channel_slots; i++) {
        struct record_channel row = context->channels[i];
        if (!row.context)
            continue;
        row.context = index;
        add_row(buffer, table, &row);
    }
}

static void add_paths(struct exit_buffer *buffer)
{
    size_t end = sizeof buffer->bytes - TEXT_BYTES;
    struct path_copy copy = { buffer->bytes + buffer->size, end - buffer->size, 0, encode_site, buffer };
    if (buffer->has_room_for_paths && buffer->size < end)
        path_copy_write(&copy);
    buffer->size += buffer->header.path_bytes = copy.size;
}

static void add_tables(struct exit_buffer *buffer)
{
    _Static_assert(RECORD_CHANNELS + 1 == EXIT_TABLES, "the tables that are kept come first");
    add_row(buffer, RECORD_PROCESS, &recorder_state.row);
    for (int table = RECORD_CONTEXTS; table < EXIT_TABLES; table++) {
        int32_t index = 0;
        for (const struct context *context = recorder_state.contexts; context && !buffer->is_too_large;
             context = context->next)
            add_rows_of(buffer, table, context, index++);
        buffer->size = exit_padded(buffer->size);
    }
    add_paths(buffer);
    append(buffer, buffer->texts, exit_padded(buffer->text_size));
}

/* Returns the process's parent, or 0. */
static pid_t read_ancestor(pid_t pid, char *line, struct exit_ancestor *ret)
{
    enum { FIELDS_BEFORE_START = 19 };
    snprintf(line, PATH_MAX, "/proc/%d/stat", pid);
    int file = open(line, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t size = read(file, line, PATH_MAX - 1);
    close(file);
    line[size > 0 ? size : 0] = '\0';
    const char *name = strchr(line, '('), *name_end = strrchr(line, ')'), *start = name_end;
    for (int i = 0; start && i <= FIELDS_BEFORE_START; i++)
        start = strchr(start + 1, ' ');
    if (!name || !start)
        return 0;
    *ret = (struct exit_ancestor){ .pid = pid, .start_ticks = strtoull(start, NULL, 10) };
    snprintf(ret->name, sizeof ret->name, "%.*s", (int)(name_end - name - 1), name + 1);
    return (pid_t)strtol(name_end + strlen(") S"), NULL, 10);
}

static void fill(struct exit_buffer *buffer)
{
    struct exit_header *header = &buffer->header;
    buffer->size = sizeof *header;
    buffer->text_size = 1;
    add_tables(buffer);
    pid_t pid = getppid();
    for (int i = 0; pid > 1 && i < EXIT_ANCESTORS; i++)
        pid = read_ancestor(pid, buffer->scratch, &header->ancestors[i]);
    header->size = buffer->size;
    header->version = RECORD_VERSION;
    header->world = world_hash;
    header->checksum = exit_checksum(header);
}

/* In a forked child the thread's id differs. Another thread that has called MPI could do so again. */
static bool is_final(void)
{
    const struct thread_state *own = threads_current();
    if (!own || own->row.tid != syscall(SYS_gettid) || own->inside.entry || state_locked_by_caller())
        return false;
    for (const struct thread_state *thread = recorder_state.threads; thread; thread = thread->next)
        if (thread != own && thread->row.tid)
            return false;
    return recorder_state.contexts && !(recorder_state.updating & 1);
}

/* A write past the limit on file sizes would end the rank with a signal. */
static int open_file(void)
{
    char path[EXIT_PATH_BYTES];
    struct rlimit limit;
    struct stat status;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < (rlim_t)64 * EXIT_FILE_MAX_BYTES ||
        !exit_find_file(file_name, path) || stat(path, &status) != 0 || status.st_size > EXIT_FILE_MAX_BYTES)
        return -1;
    return open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK);
}

static void write_record(void)
{
    int file = is_final() ? open_file() : -1;
    if (file < 0)
        return;
    struct exit_buffer *buffer =
        mmap(NULL, sizeof *buffer, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer != MAP_FAILED) {
        /* The call paths must not take the room of the tables of ranks that exit later. */
        buffer->has_room_for_paths = lseek(file, 0, SEEK_END) < EXIT_FILE_MAX_BYTES / 2;
        journal_flush();
        uint32_t updates = __atomic_load_n(&recorder_state.updating, __ATOMIC_ACQUIRE);
        state_lock();
        fill(buffer);
        state_unlock();
        if (!buffer->is_too_large && is_final() && recorder_state.updating == updates)
            (void)!write(file, buffer->bytes, buffer->size);
        munmap(buffer, sizeof *buffer);
    }
    close(file);
}

static ssize_t on_last_flush(__attribute__((unused)) void *cookie, __attribute__((unused)) const char *bytes,
                             size_t size)
{
    write_record();
    return (ssize_t)size;
}

/* A signal handler may have interrupted malloc. It can be recognised because it runs with its signal
 * blocked. */
static bool may_be_in_signal_handler(void)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigismember(&blocked, number) == 1 && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler != SIG_IGN && (action.sa_handler != SIG_DFL || action.sa_flags & SA_RESETHAND))
            return true;
    }
    return false;
}

/* This runs after the destructors, but other libraries' exit handlers may still follow and call MPI. libc
 * flushes streams after all of those, so we leave one with pending output. */
static void await_last_flush(__attribute__((unused)) int status, __attribute__((unused)) void *unused)
{
    static char buffer[256];
    if (!is_final() || may_be_in_signal_handler())
        return;
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = on_last_flush });
    if (stream && setvbuf(stream, buffer, _IOFBF, sizeof buffer) == 0)
        fputc('\n', stream);
}

__attribute__((constructor)) static void prepare_for_exit(void)
{
    const char *name = getenv(EXIT_RECORDS_VARIABLE);
    if (!name)
        return;
    snprintf(file_name, sizeof file_name, "%s", name);
    world_hash = exit_hash_world(environ);
    on_exit(await_last_flush, NULL);
}
