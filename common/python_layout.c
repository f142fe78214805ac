#include "common/python_layout.h"

#include <stddef.h>

// clang-format off
static const struct python_layout layouts[] = {
    { .minor = 9,
      .runtime = { .interpreters = 32 },
      .interpreter = { .next = 0, .threads = 8, .sys_dict = 872 },
      .thread = { .frame = 24, .pthread = 176, .handled = 144 },
      .frame = { .previous = 24, .code = 32, .instruction = 104, .globals = 48, .locals = 56, .slots = 360 },
      .code = { .size = 176, .file = 104, .name = 112, .first_line = 40, .flags = 36, .line_table = 120,
                .bytecode = 48, .slot_names = 72, .cell_names = 88, .free_names = 80, .names = 64 },
      .str = { .ascii_data = 48, .compact_data = 72 },
      .tuple_items = 24, .exception_traceback = 32 },
    { .minor = 10,
      .runtime = { .interpreters = 32 },
      .interpreter = { .next = 0, .threads = 8, .sys_dict = 872 },
      .thread = { .frame = 24, .c_frame = 48, .handled = 144 },
      .c_frame = { .previous = 8 },
      .frame = { .previous = 24, .code = 32, .instruction = 96, .globals = 48, .locals = 56, .slots = 352 },
      .code = { .size = 176, .file = 104, .name = 112, .first_line = 40, .flags = 36, .line_table = 120,
                .bytecode = 48, .slot_names = 72, .cell_names = 88, .free_names = 80, .names = 64 },
      .str = { .ascii_data = 48, .compact_data = 72 },
      .tuple_items = 24, .exception_traceback = 32 },
    { .minor = 11,
      .runtime = { .interpreters = 40 },
      .interpreter = { .next = 0, .threads = 16, .sys_dict = 904 },
      .thread = { .c_frame = 56, .handled = 120 },
      .c_frame = { .frame = 8, .previous = 16 },
      .frame = { .previous = 48, .code = 32, .instruction = 56, .globals = 8, .locals = 24, .slots = 72,
                 .is_entry = 68, .owner = 69 },
      .code = { .size = 184, .file = 112, .name = 120, .first_line = 72, .flags = 48, .line_table = 136,
                .first_traceable = 168, .slot_names = 96, .slot_kinds = 104, .names = 32 },
      .str = { .ascii_data = 48, .compact_data = 72 },
      .tuple_items = 24, .type_shared_keys = 872, .exception_traceback = 40 },
    { .minor = 12,
      .runtime = { .interpreters = 40 },
      .interpreter = { .next = 0, .threads = 72, .sys_dict = 352 },
      .thread = { .c_frame = 56, .handled = 104 },
      .c_frame = { .frame = 0, .previous = 8 },
      .frame = { .previous = 8, .code = 0, .instruction = 56, .globals = 24, .locals = 40, .slots = 72,
                 .owner = 70 },
      .code = { .size = 192, .file = 112, .name = 120, .first_line = 68, .flags = 48, .line_table = 136,
                .first_traceable = 176, .slot_names = 96, .slot_kinds = 104, .names = 32 },
      .str = { .ascii_data = 40, .compact_data = 56 },
      .tuple_items = 24, .type_shared_keys = 880, .exception_traceback = 40 },
    /* From here on, the interpreter itself gives the offsets in `runtime` and `interpreter`. */
    { .minor = 13,
      .thread = { .frame = 72, .handled = 120 },
      .frame = { .previous = 8, .code = 0, .instruction = 56, .globals = 24, .locals = 40, .slots = 72,
                 .owner = 70 },
      .code = { .size = 200, .file = 112, .name = 120, .first_line = 68, .flags = 48, .line_table = 136,
                .first_traceable = 184, .slot_names = 96, .slot_kinds = 104, .names = 32 },
      .str = { .ascii_data = 40, .compact_data = 56 },
      .tuple_items = 24, .type_shared_keys = 880, .exception_traceback = 40 },
    { .minor = 14,
      .thread = { .frame = 72, .handled = 120 },
      .frame = { .previous = 8, .code = 0, .instruction = 56, .globals = 24, .locals = 40, .slots = 80,
                 .owner = 74 },
      .code = { .size = 208, .file = 112, .name = 120, .first_line = 68, .flags = 48, .line_table = 136,
                .first_traceable = 192, .slot_names = 96, .slot_kinds = 104, .names = 32 },
      .str = { .ascii_data = 40, .compact_data = 56 },
      .tuple_items = 32, .type_shared_keys = 880, .exception_traceback = 40 },
};
// clang-format on

const struct python_layout *python_layout_of(int major, int minor)
{
    for (size_t i = 0; major == 3 && i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}
