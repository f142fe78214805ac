/* Collective file steps. Each member writes a block, and reads it back. */
#include "interpreter.h"

#include <stdio.h>
#include <stdlib.h>

static MPI_File files[SLOTS];

static MPI_File *file_of(const char *line)
{
    return &files[number(line, "file")];
}

static void open_file(const char *line)
{
    char name[32];
    snprintf(name, sizeof name, "file.%d", number(line, "file"));
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    require(MPI_File_open(comm_of(line), name, mode, MPI_INFO_NULL, file_of(line)) == MPI_SUCCESS, line,
            "no file");
    MPI_File_set_errhandler(*file_of(line), MPI_ERRORS_ARE_FATAL);
}

static void write_block(const char *line)
{
    int bytes = number(line, "bytes"), offset = number(line, "offset");
    unsigned char *data = new_buffer((long)bytes * stride_of(line));
    fill(data, bytes, stride_of(line), number(line, "key"));
    if (is_kind(line, "split")) {
        MPI_File_write_at_all_begin(*file_of(line), offset, data, bytes, type_of(line));
        MPI_File_write_at_all_end(*file_of(line), data, MPI_STATUS_IGNORE);
    } else if (is_kind(line, "view")) {
        MPI_File_set_view(*file_of(line), offset, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
        MPI_File_write_all(*file_of(line), data, bytes, type_of(line), MPI_STATUS_IGNORE);
        MPI_File_set_view(*file_of(line), 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    } else {
        MPI_File_write_at_all(*file_of(line), offset, data, bytes, type_of(line), MPI_STATUS_IGNORE);
    }
    free(data);
}

static void read_block(const char *line)
{
    int bytes = number(line, "bytes");
    unsigned char *data = new_buffer(bytes);
    MPI_File_read_at_all(*file_of(line), number(line, "offset"), data, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
    check(line, data, bytes, number(line, "key"));
    free(data);
}

static void close_file(const char *line)
{
    MPI_File_close(file_of(line));
}

const struct step file_steps[] = {
    { "open", open_file }, { "write", write_block }, { "read", read_block }, { "close", close_file }, { 0 }
};
