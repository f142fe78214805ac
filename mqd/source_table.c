#include "mqd/source_table.h"

const struct queue_source not_in_library;

const struct queue_source *const source_table[] = {
#define MQSX_SOURCE(constant, bit, name, items, source) &(source),
#include "mqd/sources.def"
    NULL
};
