#include "watch/heartbeat.h"

#include <glib.h>

#define LATE_BEAT_US G_TIME_SPAN_SECOND

static GMutex lock;
static gint64 beat_us;
static gint64 inspection_began_us; /* 0 between inspections */
static bool was_suspended;

double heartbeat_beat(void)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    gint64 now = g_get_monotonic_time();
    bool is_late = beat_us && now - beat_us > LATE_BEAT_US;
    was_suspended |= is_late;
    beat_us = now;
    if (is_late && inspection_began_us)
        inspection_began_us = now;
    return inspection_began_us ? (double)(now - inspection_began_us) / G_USEC_PER_SEC : 0;
}

void heartbeat_set_inspecting(bool is_inspecting)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    inspection_began_us = is_inspecting ? g_get_monotonic_time() : 0;
}

bool heartbeat_take_suspension(void)
{
    heartbeat_beat();
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    bool result = was_suspended;
    was_suspended = false;
    return result;
}
