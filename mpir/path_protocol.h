/* The call paths of collectives, as the recorder keeps them in a rank's memory for mpiwhy to read. A change
 * of layout needs a new symbol, since a running job may have the recorder of another version.
 *
 * An exit record holds a copy, which begins with the struct recorded_paths. There, addresses are offsets from
 * that struct, and a return address is encoded like a call site. */
#pragma once

#include <stdint.h>

#define RECORDED_PATHS_SYMBOL "mpiwhy_paths_1"

enum { PATH_MAX_NODES = 24 << 10, PATH_TEXT_BYTES = 48 << 10 };
enum { PATH_MAX_NATIVE_FRAMES = 256, PATH_MAX_PYTHON_FRAMES = 128 };

/* A native frame's kind says how to find its canonical frame address, below which its return address lies. */
enum path_node_kind {
    PATH_SP_FRAME, /* at %rsp + offset */
    PATH_BP_FRAME, /* at %rbp + offset */
    PATH_REALIGNED_FRAME, /* stored at %rbp + offset, and the caller's %rbp is stored at %rbp */
    PATH_RECORDER_FRAME, /* the entry point of an MPI call that runs a callback; it has a struct entry_frame
                          */
    PATH_OUTERMOST_FRAME,
    PATH_LAST_FRAME, /* its callers cannot be found, or are too many */
    PATH_NOT_A_FRAME, /* the key is no return address in any library */
    PATH_CALL, /* `offset` is the text of the MPI call's name */
    PATH_PYTHON_FRAME, /* the key is a union path_python_key */
};

/* The paths form a tree, whose root is node 0. From there, a path has the MPI call, the native frames from
 * the innermost, and then the Python frames from the innermost. A path's id is the index of its last node, or
 * 0 if it is unknown. A node comes after its parent. */
struct path_node {
    uint64_t key; /* a native frame's return address; 0 once another library has been loaded there */
    int32_t offset;
    uint16_t parent;
    uint8_t kind;
    uint8_t bp_slot; /* the caller's %rbp is this many words below the frame address; 0 if it is unchanged */
};

/* A text is an offset into the texts, and is never 0. */
union path_python_key {
    struct {
        uint16_t file, function; /* texts */
        uint32_t line : 31;
        uint32_t is_entry : 1; /* it is the outermost that one native frame evaluates */
    };
    uint64_t key;
};

/* A log is a ring of tokens, which is read from its end. A token below PATH_REPEAT is one call's path. Any
 * other is PATH_REPEAT plus a period P, and says that the last P paths were repeated cyclically for some more
 * calls. Before it come the tokens of that count, the lowest 16 bits first, and before those the P paths. */
enum { PATH_REPEAT = 1 << 15, PATH_COUNT_TOKENS = 3, PATH_MAX_TOKENS = 1 << 16 };

/* The paths of one context's collectives. */
struct recorded_path_log {
    uint64_t next;
    uint64_t context_id;
    uint64_t tokens;
    uint64_t written; /* token n is at n % capacity */
    uint64_t calls; /* the number of the last collective that the tokens cover */
    uint32_t capacity; /* a power of two */
    uint32_t period; /* if not 0, all later collectives have repeated that many of the last tokens */
    uint64_t updates; /* incremented as an update begins and ends */
};

/* Nodes and texts are only ever appended. */
struct recorded_paths {
    uint64_t nodes;
    uint64_t texts;
    uint64_t logs; /* the first of a list */
    uint32_t node_count;
    uint32_t text_bytes;
};
