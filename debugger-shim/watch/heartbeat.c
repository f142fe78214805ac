#include "watch/heartbeat.h"

#define LATE_BEAT_US G_TIME_SPAN_SECOND

double heartbeat_beat(struct heartbeat *heartbeat)
{
    g_mutex_lock(&heartbeat->lock);
    gint64 now = g_get_monotonic_time();
    bool is_late = heartbeat->beat_us && now - heartbeat->beat_us > LATE_BEAT_US;
    heartbeat->was_suspended |= is_late;
    heartbeat->beat_us = now;
    if (is_late && heartbeat->inspection_began_us)
        heartbeat->inspection_began_us = now;
    gint64 lasted_us = heartbeat->inspection_began_us ? now - heartbeat->inspection_began_us : 0;
    g_mutex_unlock(&heartbeat->lock);
    return (double)lasted_us / G_USEC_PER_SEC;
}

void heartbeat_set_inspecting(struct heartbeat *heartbeat, bool is_inspecting)
{
    g_mutex_lock(&heartbeat->lock);
    heartbeat->inspection_began_us = is_inspecting ? g_get_monotonic_time() : 0;
    g_mutex_unlock(&heartbeat->lock);
}

bool heartbeat_take_suspension(struct heartbeat *heartbeat)
{
    heartbeat_beat(heartbeat);
    g_mutex_lock(&heartbeat->lock);
    bool was_suspended = heartbeat->was_suspended;
    heartbeat->was_suspended = false;
    g_mutex_unlock(&heartbeat->lock);
    return was_suspended;
}
