/* The interpreter tells its audit hooks of an exception just before it prints it. A hook that is written in C
 * imports nothing, and the program cannot see it, as it could a sys.excepthook or an exit handler. */
#include "mpir/recorder/python_hook.h"

#include "mpir/recorder/errors.h"
#include "mpir/recorder/paths/python_path.h"
#include "mpir/recorder/state.h"
#include "mpir/recorder/symbol_lookup.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

enum { HEAP_TYPE = 1 << 9, HAS_GC = 1 << 14, IS_INT = 1 << 24, IS_STR = 1 << 28, IS_EXCEPTION = 1 << 30 };

typedef struct py_object py_object;
typedef int audit_hook(const char *event, py_object *arguments, void *data);

/* These objects have begun alike in every version, after a header whose size depends on the build. Their
 * attributes would tell the program's own audit hooks, or run the __getattribute__ of its exception. */
struct py_traceback {
    py_object *next, *frame;
};
struct py_exception {
    py_object *dict, *arguments;
};

static struct {
    int (*Py_IsInitialized)(void);
    int (*Py_AddPendingCall)(int (*function)(void *), void *data);
    int (*PySys_AddAuditHook)(audit_hook *hook, void *data);
    void *(*PyThreadState_Swap)(void *thread);
    void (*Py_DecRef)(py_object *object);
    void (*PyErr_Clear)(void);
    py_object *(*PyEval_GetGlobals)(void);
    py_object *(*PyObject_GetAttrString)(py_object *object, const char *name);
    py_object *(*PyObject_Type)(py_object *object);
    py_object *(*PyObject_CallFunctionObjArgs)(py_object *callable, ...);
    py_object *(*PyTuple_GetItem)(py_object *tuple, ssize_t index);
    ssize_t (*PyTuple_Size)(py_object *tuple);
    unsigned long (*PyType_GetFlags)(py_object *type);
    const char *(*PyUnicode_AsUTF8)(py_object *text);
    long (*PyLong_AsLong)(py_object *number);
    py_object *(*PyFrame_GetCode)(py_object *frame); /* NULL in 3.8 */
    py_object *PyBaseObject_Type, *PyFloat_Type, *PyTraceBack_Type, *PyTuple_Type, *PyWrapperDescr_Type,
        **PyExc_BaseException;
} py;

static bool find_interpreter(void)
{
#define FIND(name) ((py.name = lookup_global(#name)) != NULL)
    py.PyFrame_GetCode = lookup_global("PyFrame_GetCode");
    return FIND(PySys_AddAuditHook) && FIND(PyBaseObject_Type) && FIND(PyFloat_Type) &&
           FIND(Py_IsInitialized) && FIND(Py_AddPendingCall) && FIND(Py_DecRef) && FIND(PyErr_Clear) &&
           FIND(PyEval_GetGlobals) && FIND(PyObject_GetAttrString) && FIND(PyObject_Type) &&
           FIND(PyObject_CallFunctionObjArgs) && FIND(PyTuple_GetItem) && FIND(PyTuple_Size) &&
           FIND(PyType_GetFlags) && FIND(PyUnicode_AsUTF8) && FIND(PyLong_AsLong) && FIND(PyTraceBack_Type) &&
           FIND(PyTuple_Type) && FIND(PyWrapperDescr_Type) && FIND(PyExc_BaseException) &&
           FIND(PyThreadState_Swap);
#undef FIND
}

static void release(py_object **object)
{
    py.Py_DecRef(*object);
}

#define OWNED __attribute__((cleanup(release))) py_object

/* No failure of ours may be left for the program to find. */
static py_object *attribute(py_object *object, const char *name)
{
    py_object *value = object ? py.PyObject_GetAttrString(object, name) : NULL;
    py.PyErr_Clear();
    return value;
}

static const char *text_of(py_object *object)
{
    const char *text = object ? py.PyUnicode_AsUTF8(object) : NULL;
    py.PyErr_Clear();
    return text ?: "";
}

static bool has_type(py_object *object, const py_object *wanted)
{
    OWNED *type = object ? py.PyObject_Type(object) : NULL;
    return type == wanted;
}

static const void *fields_of(py_object *object)
{
    OWNED *header_bytes = attribute(py.PyBaseObject_Type, "__basicsize__");
    return header_bytes ? (char *)object + py.PyLong_AsLong(header_bytes) : NULL;
}

static bool has_flag(py_object *object, unsigned long flag)
{
    OWNED *type = py.PyObject_Type(object);
    return py.PyType_GetFlags(type) & flag;
}

/* A class with its own __str__ may be meant to hide its arguments, unless they are a message or numbers. */
static bool may_be_shown(py_object *arguments)
{
    ssize_t size = py.PyTuple_Size(arguments);
    for (ssize_t i = 0; i < size; i++) {
        py_object *item = py.PyTuple_GetItem(arguments, i);
        if (!has_type(item, py.PyFloat_Type) && !has_flag(item, size == 1 ? IS_INT | IS_STR : IS_INT))
            return false;
    }
    return true;
}

/* Returns whether turning the object into text runs none of the program's code, which could print or even
 * call MPI. An object that the garbage collector tracks may contain any other. */
static bool is_plain(py_object *object, int depth)
{
    enum { MAX_DEPTH = 3, MAX_ITEMS = 16 };
    OWNED *type = object ? py.PyObject_Type(object) : NULL;
    if (type != py.PyTuple_Type)
        return type && !(py.PyType_GetFlags(type) & (HEAP_TYPE | HAS_GC));
    ssize_t size = py.PyTuple_Size(object);
    bool all_are = depth < MAX_DEPTH && size <= MAX_ITEMS;
    for (ssize_t i = 0; all_are && i < size; i++)
        all_are = is_plain(py.PyTuple_GetItem(object, i), depth + 1);
    return all_are;
}

/* mpi4py 3 has a compiled method of another type, which turns MPI's error code into its text. */
static bool is_built_in(py_object *method)
{
    OWNED *module = attribute(method, "__module__");
    return has_type(method, py.PyWrapperDescr_Type) || strcmp(text_of(module), "mpi4py.MPI") == 0;
}

/* For a class with a __str__ of its own, the message is made from the exception's arguments. */
static void record_message(struct recorded_exception *record, py_object *type, py_object *value)
{
    OWNED *own = attribute(type, "__str__");
    OWNED *inherited = attribute(*py.PyExc_BaseException, "__str__");
    const struct py_exception *exception = has_flag(value, IS_EXCEPTION) ? fields_of(value) : NULL;
    py_object *method = NULL;
    if (exception && has_type(exception->arguments, py.PyTuple_Type) && is_plain(exception->arguments, 0))
        method = is_built_in(own) ? own : may_be_shown(exception->arguments) ? inherited : NULL;
    OWNED *message = method ? py.PyObject_CallFunctionObjArgs(method, value, NULL) : NULL;
    snprintf(record->message, sizeof record->message, "%s", text_of(message));
}

static void record_type(struct recorded_exception *record, py_object *type)
{
    OWNED *module = attribute(type, "__module__");
    OWNED *name = attribute(type, "__qualname__");
    const char *scope = text_of(module);
    if (strcmp(scope, "builtins") == 0 || strcmp(scope, "__main__") == 0)
        scope = "";
    snprintf(record->type, sizeof record->type, "%s%s%s", scope, *scope ? "." : "", text_of(name));
}

static void record_frame(struct recorded_frame *record, py_object *traceback)
{
    const struct py_traceback *entry = fields_of(traceback);
    py_object *frame = entry ? entry->frame : NULL;
    OWNED *line = attribute(traceback, "tb_lineno");
    OWNED *code = frame && py.PyFrame_GetCode ? py.PyFrame_GetCode(frame) : attribute(frame, "f_code");
    OWNED *file = attribute(code, "co_filename");
    OWNED *function = attribute(code, "co_name");
    snprintf(record->file, sizeof record->file, "%s", text_of(file));
    snprintf(record->function, sizeof record->function, "%s", text_of(function));
    record->line = line ? (int32_t)py.PyLong_AsLong(line) : 0;
    py.PyErr_Clear();
}

/* Each entry of a traceback keeps the next alive. */
static void record_traceback(struct recorded_exception *record, py_object *traceback)
{
    enum { MAX_DEPTH = 1 << 20 };
    for (record->depth = 0; has_type(traceback, py.PyTraceBack_Type) && record->depth < MAX_DEPTH;) {
        record_frame(&record->frames[record->depth++ % RECORDED_FRAMES], traceback);
        traceback = attribute(traceback, "tb_next");
        py.Py_DecRef(traceback);
    }
}

/* While Python code is running, the event comes from an extension that prints an exception and goes on. */
static int on_audit_event(const char *event, py_object *arguments, __attribute__((unused)) void *data)
{
    enum { HOOK, TYPE, VALUE, TRACEBACK, ARGUMENT_COUNT };
    struct recorded_exception *record = &recorded_errors.python;
    python_path_note_event(event);
    if (LIKELY(event[0] != 's') || strcmp(event, "sys.excepthook") != 0 || py.PyEval_GetGlobals() ||
        py.PyTuple_Size(arguments) != ARGUMENT_COUNT || !errors_begin_update(&record->header))
        return 0;
    record_type(record, py.PyTuple_GetItem(arguments, TYPE));
    record_message(record, py.PyTuple_GetItem(arguments, TYPE), py.PyTuple_GetItem(arguments, VALUE));
    record_traceback(record, py.PyTuple_GetItem(arguments, TRACEBACK));
    errors_end_update(&record->header);
    return 0;
}

/* The interpreter tells the program's own hooks of a new one, unless no thread is current. */
static int add_hook(__attribute__((unused)) void *data)
{
    void *thread = py.PyThreadState_Swap(NULL);
    if (py.PySys_AddAuditHook(on_audit_event, NULL) == 0)
        state_set_flag(PROCESS_WATCHES_PYTHON);
    py.PyThreadState_Swap(thread);
    return 0;
}

/* A pending call runs with the GIL, as soon as the main thread is back in Python code. */
void python_hook_install(void)
{
    static bool is_done;
    if (!is_done && find_interpreter() && py.Py_IsInitialized())
        is_done = py.Py_AddPendingCall(add_hook, NULL) == 0;
}

/* A script that is older than this is the one that ran. The system call leaves no time on the stack. */
__attribute__((constructor)) static void note_start(void)
{
    static __attribute__((used)) struct timespec started __asm__(RECORDED_START_SYMBOL);
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &started);
}
