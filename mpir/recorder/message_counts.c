#include "mpir/recorder/message_counts.h"

#include "mpir/recorder/private_heap.h"

/* Neighbours in a grid lie a power of two apart, so the low bits alone would collide. */
static uint32_t scatter(uint32_t number)
{
    return number * 0x9e3779b1U >> 8;
}

static mpiwhy_channel_row *slot_for(mpiwhy_channel_row *channels, uint32_t slots, int32_t peer)
{
    uint32_t slot = scatter(peer);
    while (UNLIKELY(channels[slot & (slots - 1)].peer != peer) && channels[slot & (slots - 1)].context)
        slot++;
    return &channels[slot & (slots - 1)];
}

static bool grow_channels(struct context *context)
{
    uint32_t slots = context->channel_slots ? 2 * context->channel_slots : 4;
    mpiwhy_channel_row *channels = private_heap_alloc(slots * sizeof *channels);
    if (!channels)
        return false;
    for (uint32_t i = 0; i < context->channel_slots; i++)
        if (context->channels[i].context)
            *slot_for(channels, slots, context->channels[i].peer) = context->channels[i];
    private_heap_free(context->channels);
    context->channels = channels;
    context->channel_slots = slots;
    return true;
}

COLD static mpiwhy_channel_row *add_channel(struct context *context, int32_t peer)
{
    if (peer < 0 || peer >= (context->row.remote_size ? context->row.remote_size : context->row.size))
        return NULL;
    if (4 * (context->channel_count + 1) > 3 * context->channel_slots && !grow_channels(context)) {
        context->row.flags |= CONTEXT_INEXACT;
        return NULL;
    }
    mpiwhy_channel_row *channel = slot_for(context->channels, context->channel_slots, peer);
    channel->context = context->serial;
    channel->peer = peer;
    context->channel_count++;
    return channel;
}

static mpiwhy_channel_row *channel_of(struct context *context, int32_t peer)
{
    if (!context)
        return NULL;
    mpiwhy_channel_row *channel =
        context->channel_slots ? slot_for(context->channels, context->channel_slots, peer) : NULL;
    return channel && channel->context ? channel : add_channel(context, peer);
}

void message_counts_add_sends(struct operation *send, uint32_t times)
{
    mpiwhy_operation_row *row = &send->row;
    mpiwhy_channel_row *channel = channel_of(send->context, row->peer);
    if (!channel)
        return;
    uint32_t slot = scatter(row->peer) + 197 * (uint32_t)row->context + (uint32_t)row->tag;
    journal_count_sends(channel, &recorder_state.sends[slot % RECENT_SENDS], row, times);
}

void message_counts_add_receives(struct context *context, int32_t source, int32_t tag, uint32_t times)
{
    mpiwhy_channel_row *channel = channel_of(context, source);
    if (channel)
        record_sums_add(&channel->received, tag, times);
}

COLD void message_counts_mark_inexact(struct context *context, int32_t peer)
{
    mpiwhy_channel_row *channel = channel_of(context, peer);
    if (channel)
        channel->inexact = 1;
    else if (context && peer == RECORD_ANY)
        context->row.flags |= CONTEXT_INEXACT;
}
