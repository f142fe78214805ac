/* The file names of our two shared libraries, which are installed in one directory. */
#pragma once

#define RECORDER_LIBRARY "libmpiwhy-recorder.so"
#define QUEUE_LIBRARY "libmpiwhy-mqd.so"
