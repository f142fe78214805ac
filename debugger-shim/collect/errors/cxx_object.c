#include "collect/errors/cxx_object.h"

#include "target/memory.h"

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

enum { WORD = sizeof(uint64_t), MAX_NAME_BYTES = 256, MAX_MESSAGE_BYTES = 512, MAX_BASES = 32 };

/* "GNUCC++" and "CLNGC++". The class's last byte is 1 if std::rethrow_exception has thrown it again. */
#define GNU_CLASS 0x474e5543432b2b
#define LLVM_CLASS 0x434c4e47432b2b

/* The header of either run-time ends like this. */
struct header {
    uint64_t gnu_references, llvm_references; /* the second is the object of one that was thrown again */
    uint64_t type; /* in libstdc++, this is that object */
    uint64_t destructor, unexpected_handler, terminate_handler, next;
    int32_t handler_count, selector;
    uint64_t action, table, landing_pad, adjusted_object;
    struct {
        uint64_t class, cleanup, stop_function, handler_frame;
    } unwind;
};

static bool read_header(struct process *process, uint64_t object, struct header *ret)
{
    return process_read(process, object - sizeof *ret, ret, sizeof *ret) &&
           (ret->unwind.class >> 8 == GNU_CLASS || ret->unwind.class >> 8 == LLVM_CLASS) &&
           (uint8_t)ret->unwind.class <= 1;
}

/* Freeing leaves the count at 0, or puts malloc's own pointers in its place. */
static bool is_alive(const struct header *header)
{
    enum { MAX_REFERENCES = 1 << 16 };
    bool is_gnu = header->unwind.class >> 8 == GNU_CLASS;
    uint64_t references = is_gnu ? header->gnu_references : header->llvm_references;
    return references > 0 && references < MAX_REFERENCES &&
           (is_gnu ? header->llvm_references : header->gnu_references) == 0;
}

bool cxx_object_read(struct process *process, uint64_t address, struct cxx_exception *ret)
{
    struct header header;
    uint64_t object = address + sizeof header.unwind;
    if (!read_header(process, object, &header))
        return false;
    *ret = (struct cxx_exception){ .handler_count = header.handler_count,
                                   .handler_frame = header.unwind.handler_frame };
    if (header.unwind.class & 1) {
        object = header.unwind.class >> 8 == GNU_CLASS ? header.type : header.llvm_references;
        if (!read_header(process, object, &header))
            return false;
    }
    ret->object = object;
    ret->type = header.type;
    return is_alive(&header);
}

bool cxx_object_read_header(struct process *process, uint64_t header, struct cxx_exception *ret)
{
    uint64_t llvm_size = offsetof(struct header, unwind),
             gnu_size = llvm_size - offsetof(struct header, type);
    return cxx_object_read(process, header + gnu_size, ret) ||
           cxx_object_read(process, header + llvm_size, ret);
}

/* Returns "" if it cannot be read. */
static char *text_at(struct process *process, uint64_t address, size_t max)
{
    char *text = g_malloc0(max + 1);
    memory_read_some(process_memory(process), address, text, max);
    return text;
}

static char *mangled_name(struct process *process, uint64_t type)
{
    return text_at(process, process_read_word(process, type + WORD), MAX_NAME_BYTES);
}

/* A star marks a type that is local to its file. */
const char *cxx_object_type_name(struct process *process, const struct cxx_exception *exception)
{
    g_autofree char *mangled = mangled_name(process, exception->type);
    g_autofree char *name = __cxa_demangle(mangled + (*mangled == '*'), NULL, NULL, &(int){ 0 });
    g_autofree char *cut = name ? g_strndup(name, MAX_NAME_BYTES) : NULL;
    return g_intern_string(cut);
}

/* Returns the address of the message, which follows the pointer to the virtual table in those classes. The
 * class of the std::type_info itself says how it lists the bases. */
static uint64_t find_message(struct process *process, uint64_t type, uint64_t object, int *bases_left)
{
    enum { VIRTUAL_BASE = 1, OFFSET_SHIFT = 8 };
    if (--*bases_left < 0)
        return 0;
    g_autofree char *name = mangled_name(process, type);
    if (g_str_equal(name, "St13runtime_error") || g_str_equal(name, "St11logic_error"))
        return process_read_word(process, object + WORD);
    g_autofree char *kind =
        mangled_name(process, process_read_word(process, process_read_word(process, type) - WORD));
    if (g_str_equal(kind, "N10__cxxabiv120__si_class_type_infoE"))
        return find_message(process, process_read_word(process, type + 2 * WORD), object, bases_left);
    bool has_list = g_str_equal(kind, "N10__cxxabiv121__vmi_class_type_infoE");
    uint64_t count = has_list ? process_read_word(process, type + 2 * WORD) >> 32 : 0, message = 0;
    for (uint64_t i = 0; i<count && * bases_left> 0 && !message; i++) {
        uint64_t base = type + (3 + 2 * i) * WORD;
        int64_t flags = (int64_t)process_read_word(process, base + WORD), offset = flags >> OFFSET_SHIFT;
        if (flags & VIRTUAL_BASE)
            offset = (int64_t)process_read_word(process, process_read_word(process, object) + offset);
        message = find_message(process, process_read_word(process, base), object + offset, bases_left);
    }
    return message;
}

const char *cxx_object_message(struct process *process, const struct cxx_exception *exception)
{
    g_autofree char *name = mangled_name(process, exception->type);
    bool is_string = g_str_equal(name, "PKc") || g_str_has_prefix(name, "NSt7__cxx1112basic_stringIc");
    uint64_t address = is_string
                           ? process_read_word(process, exception->object)
                           : find_message(process, exception->type, exception->object, &(int){ MAX_BASES });
    g_autofree char *text = text_at(process, address, MAX_MESSAGE_BYTES);
    return *text ? g_intern_string(text) : NULL;
}
