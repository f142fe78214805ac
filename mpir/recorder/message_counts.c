#include "mpir/recorder/message_counts.h"

#include "mpir/recorder/private_heap.h"

/* Both rise when channels move, and the first also when a recent send comes to describe another. */
static uint64_t edition_for_sends = 1, edition_for_receives = 1;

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
    edition_for_sends++;
    edition_for_receives++;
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

/* The row of recent sends that is to count this one. */
static mpiwhy_send_row *recent_send_for(const struct record_operation *send, uint64_t sequence)
{
    uint32_t start = scatter(send->peer) + 197 * (uint32_t)send->context;
    mpiwhy_send_row *last = &recorder_state.sends[(start + (uint32_t)send->tag) % RECENT_SENDS];
    edition_for_sends += journal_describe_last_send(last, send, sequence);
    return last;
}

/* False for an operation that has no channel. */
NOINLINE static bool find_place(struct operation *operation, bool is_send)
{
    struct ledger_place *place = &operation->place;
    place->channel = channel_of(operation->context, operation->row.peer);
    if (!place->channel)
        return false;
    place->tag_hash = record_hash(operation->row.tag);
    if (is_send)
        place->recent_send = recent_send_for(&operation->row, place->channel->sent.count + 1);
    place->edition = is_send ? edition_for_sends : edition_for_receives;
    return true;
}

void message_counts_add_sends(struct operation *send, uint32_t times)
{
    const struct ledger_place *place = &send->place;
    if (UNLIKELY(place->edition != edition_for_sends) && !find_place(send, true))
        return;
    record_sums_add_hashed(&place->channel->sent, send->row.tag, place->tag_hash, times);
    send->row.sequence = place->recent_send->sequence = place->channel->sent.count;
    send->row.ordinal = place->recent_send->count += times;
    place->recent_send->alike += times;
}

void message_counts_add_receives(struct operation *receive, uint32_t times)
{
    const struct ledger_place *place = &receive->place;
    if (LIKELY(place->edition == edition_for_receives) || find_place(receive, false))
        record_sums_add_hashed(&place->channel->received, receive->row.tag, place->tag_hash, times);
}

void message_counts_add_arrival(struct context *context, int32_t source, int32_t tag)
{
    mpiwhy_channel_row *channel = channel_of(context, source);
    if (channel)
        record_sums_add(&channel->received, tag, 1);
}

COLD void message_counts_mark_inexact(struct context *context, int32_t peer)
{
    mpiwhy_channel_row *channel = channel_of(context, peer);
    if (channel)
        channel->inexact = 1;
    else if (context && peer == RECORD_ANY)
        context->row.flags |= CONTEXT_INEXACT;
}
