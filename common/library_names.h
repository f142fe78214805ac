/* The two libraries that are installed side by side. */
#pragma once

#define RECORDER_LIBRARY "libmpiwhy-recorder.so"
#define QUEUE_LIBRARY "libmpiwhy-mqd.so"
