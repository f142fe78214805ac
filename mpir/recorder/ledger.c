#include "mpir/recorder/ledger.h"

#include <stdlib.h>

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
    mpiwhy_channel_row *channels = calloc(slots, sizeof *channels);
    if (!channels)
        return false;
    for (uint32_t i = 0; i < context->channel_slots; i++)
        if (context->channels[i].context)
            *slot_for(channels, slots, context->channels[i].peer) = context->channels[i];
    free(context->channels);
    context->channels = channels;
    context->channel_slots = slots;
    return true;
}

RARE static mpiwhy_channel_row *add_channel(struct context *context, int32_t peer)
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
    if (UNLIKELY(!context))
        return NULL;
    mpiwhy_channel_row *channel =
        LIKELY(context->channel_slots) ? slot_for(context->channels, context->channel_slots, peer) : NULL;
    return channel && channel->context ? channel : add_channel(context, peer);
}

static uint64_t remember_send(const struct record_operation *send)
{
    uint32_t start = scatter(send->peer) + 197 * (uint32_t)send->context;
    mpiwhy_send_row *last = &recorder_state.sends[(start + (uint32_t)send->tag) % RECENT_SENDS];
    if (last->context != send->context || last->peer != send->peer || last->tag != send->tag)
        *last = (mpiwhy_send_row){
            .context = send->context, .peer = send->peer, .tag = send->tag, .first_sequence = send->sequence
        };
    last->alike = last->site == send->site && last->bytes == send->bytes ? last->alike + 1 : 1;
    last->flags = send->flags;
    last->sequence = send->sequence;
    last->bytes = send->bytes;
    last->call = send->call;
    last->site = send->site;
    return ++last->count;
}

void ledger_add_send(struct context *context, struct record_operation *send)
{
    mpiwhy_channel_row *channel = channel_of(context, send->peer);
    if (!channel)
        return;
    record_sums_add(&channel->sent, send->tag, 1);
    send->sequence = channel->sent.count;
    send->ordinal = remember_send(send);
}

void ledger_add_receive(struct context *context, int32_t peer, int32_t tag)
{
    mpiwhy_channel_row *channel = channel_of(context, peer);
    if (channel)
        record_sums_add(&channel->received, tag, 1);
}

RARE void ledger_mark_inexact(struct context *context, int32_t peer)
{
    mpiwhy_channel_row *channel = channel_of(context, peer);
    if (channel)
        channel->inexact = 1;
    else if (context && peer == RECORD_ANY)
        context->row.flags |= CONTEXT_INEXACT;
}
