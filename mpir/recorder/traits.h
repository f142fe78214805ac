/* The third column of calls.def. */
#pragma once

enum call_trait {
    LARGE_COUNT = 1 << 0, /* its counts are 64 bits wide */
    PERSISTENT = 1 << 1,
    SYNCHRONOUS = 1 << 2, /* a send that needs its receive, or a collective that needs every member */
    BUFFERED = 1 << 3,
    TAKES_MESSAGE = 1 << 4,
    ALL_TO_ALL = 1 << 5, /* these three say who needs whose data in a collective */
    FROM_ROOT = 1 << 6,
    TO_ROOT = 1 << 7,
    SAME_GROUP = 1 << 8,
    OTHER_WORLD = 1 << 9, /* connects to processes outside this job */
    PEEKS = 1 << 10, /* a test that leaves the request as it is */
    REMOTE = 1 << 11, /* a flush that completes at the target too */
    FILE_IO = 1 << 12, /* may fail in a healthy program, and calls MPI itself */
    POLLS = 1 << 13, /* returns at once, and says whether something has happened */
    COMMON = 1 << 14, /* made so often that it is worth its own copy of its handler */
    CACHEABLE = 1 << 15, /* a common call that the journal can describe */
};
