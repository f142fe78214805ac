/* An object of the program's on one rank: its type, and where its bytes are. */
#pragma once

#include "variables/user_frames.h"

enum { MAX_HELD_BYTES = 64 };

enum object_state {
    OBJECT_IN_MEMORY,
    OBJECT_HELD, /* its bytes came from registers or from DWARF itself */
    OBJECT_OPTIMIZED_OUT,
    OBJECT_UNREADABLE,
};

struct object {
    enum object_state state;
    Dwarf_Die type; /* as die_type() gives it */
    const struct stack_frame *frame; /* in which a type's bounds are evaluated */
    uint64_t address;
    uint64_t start; /* of the variable that it is part of */
    const GArray *stale_parts; /* as in that variable's declaration */
    uint8_t bytes[MAX_HELD_BYTES];
    uint64_t known_bytes; /* a bit for each */
    const char *reason; /* why it is unreadable; interned */
};

static inline bool object_exists(const struct object *object)
{
    return object->state == OBJECT_IN_MEMORY || object->state == OBJECT_HELD;
}

struct object object_unreadable(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A C++ reference gives the object that it refers to. For a global variable, the frame needs only a context
 * with the process and the bias of the variable's binary. */
struct object object_of(const struct declaration *declaration, const struct stack_frame *frame);

/* Reads the object's first bytes. If that fails, it changes the object's state to say why. */
bool object_read(struct object *object, void *buffer, size_t size);

/* The part that begins `offset` bytes into the object. */
struct object object_part(const struct object *object, uint64_t offset, Dwarf_Die type);

struct object object_at(const struct object *beside, uint64_t address, Dwarf_Die type);
struct object object_dereference(struct object pointer);

/* The plain pointer in one of C++'s smart pointers or in a polymorphic object of gfortran's. Any other object
 * is returned as it is. This reads no memory. */
struct object object_pointer(struct object object);

/* Returns false for a virtual base, whose offset is not constant. */
bool member_offset(Dwarf_Die *member, uint64_t *ret);

/* `member` is a DW_TAG_member or a DW_TAG_inheritance. */
struct object object_member(const struct object *object, Dwarf_Die *member);

/* Also looks in base classes and unnamed members, and in all members if `is_deep`. */
bool object_find_member(const struct object *object, const char *name, bool is_deep, struct object *ret);

bool type_is_struct(Dwarf_Die *type);
bool type_is_data_member(Dwarf_Die *child);
