#include "mpir/recorder/contexts.h"

#include "mpir/recorder/paths/path_log.h"
#include "mpir/recorder/private_heap.h"

#include <stdio.h>
#include <string.h>

/* A peer may still wait on a communicator that this rank has freed, so the last few are kept. */
enum { KEPT_AFTER_FREE = 32, MAX_CONTEXTS = 1 << 16, MAX_MEETINGS = 1024, MAX_PINNED = 1024 };
enum { KEPT_FOR_BUFFERED_SENDS = 8 };

/* Only the pages that are used take memory. */
static struct context *context_buckets[MAX_CONTEXTS];
static struct context *last_context;
static size_t context_count;

static struct context **bucket_of(word handle)
{
    return &context_buckets[abi_hash(handle) % MAX_CONTEXTS];
}

struct context *context_find(enum record_context_kind kind, word handle)
{
    struct context *context = *bucket_of(handle);
    while (LIKELY(context) && UNLIKELY(context->row.handle != handle || context->row.kind != (int32_t)kind))
        context = context->next_in_bucket;
    return context;
}

struct context *context_new(enum record_context_kind kind, uint64_t id, struct members members,
                            const struct call *maker)
{
    static int32_t serial;
    bool room = context_count < MAX_CONTEXTS && serial < INT32_MAX;
    struct context *context =
        room ? private_heap_alloc(sizeof *context + RECENT_STEPS * sizeof *context->steps) : NULL;
    if (!context) {
        private_heap_free(members.runs);
        state_set_flag(PROCESS_LOST_TRACK);
        return NULL;
    }
    context->row = (mpiwhy_context_row){
        .id = id,
        .kind = kind,
        .flags = members.unknown || members.has_other_world ? CONTEXT_FOREIGN : 0,
        .local_rank = members.local_rank,
        .size = members.size,
        .remote_size = members.remote_size,
        .run_count = members.run_count,
        .call = maker ? maker->spec->name : NULL,
        .site = maker ? maker->site : 0,
    };
    context->serial = ++serial;
    context->runs = members.runs;
    context->steps = (mpiwhy_step_row *)(context + 1);
    context->step_slots = RECENT_STEPS;
    context->users = 1;
    context->previous = last_context;
    *(last_context ? &last_context->next : &recorder_state.contexts) = context;
    last_context = context;
    context_count++;
    return context;
}

/* Marks a `birth` that follows a failed constructor. No count or color reaches this bit, so the id also
 * differs from that of any other rank's child. */
#define BIRTH_UNCERTAIN ((uint64_t)1 << 63)

void context_mark_children_foreign(struct context *parent)
{
    if (parent)
        parent->children |= BIRTH_UNCERTAIN;
    state_set_flag(PROCESS_FORGOT_CONTEXTS);
}

struct context *context_new_child(struct context *parent, uint64_t birth, enum record_context_kind kind,
                                  struct members members, const struct call *maker)
{
    members.unknown |= !parent || (parent->row.flags & CONTEXT_FOREIGN) || (birth & BIRTH_UNCERTAIN);
    if (members.unknown)
        state_set_flag(PROCESS_FORGOT_CONTEXTS); /* other members may know it by another id */
    uint64_t id = record_hash(record_hash(record_hash(parent ? parent->row.id : 0) ^ birth) ^ members.hash);
    struct context *child = context_new(kind, id, members, maker);
    if (child && !members.unknown &&
        ((parent->row.flags & CONTEXT_SPANS) || (maker && call_is(maker, OTHER_WORLD)))) {
        bool is_traceable = !(parent->row.flags & CONTEXT_SPANS) || context_pin(parent);
        child->row.flags = is_traceable ? CONTEXT_SPANS : CONTEXT_FOREIGN;
        child->row.parent_id = parent->row.id;
        child->row.birth = birth;
    }
    return child;
}

bool context_pin(struct context *context)
{
    static size_t pinned_count;
    if (!context->pinned && pinned_count < MAX_PINNED) {
        pinned_count++;
        context->pinned = true;
        context_ref(context);
    }
    return context->pinned;
}

struct members context_copy_members(const struct context *context)
{
    size_t bytes = context ? context->row.run_count * sizeof *context->runs : 0;
    struct record_run *runs = bytes ? private_heap_alloc(bytes) : NULL;
    if (!runs)
        return (struct members){ .unknown = true };
    const mpiwhy_context_row *row = &context->row;
    return (struct members){ .runs = memcpy(runs, context->runs, bytes),
                             .run_count = row->run_count,
                             .size = row->size,
                             .remote_size = row->remote_size,
                             .local_rank = row->local_rank };
}

void context_set_name(struct context *context, const char *name)
{
    if (context && name)
        snprintf(context->row.name, sizeof context->row.name, "%s", name);
}

void context_set_flag(struct context *context, enum record_context_flag flag)
{
    if (context)
        context->row.flags |= flag;
}

void context_ref(struct context *context)
{
    if (context)
        context->users++;
}

static void destroy(struct context *context)
{
    *(context->previous ? &context->previous->next : &recorder_state.contexts) = context->next;
    *(context->next ? &context->next->previous : &last_context) = context->previous;
    private_heap_free(context->runs);
    private_heap_free(context->channels);
    path_log_free(context->paths);
    private_heap_free(context);
    context_count--;
    state_set_flag(PROCESS_FORGOT_CONTEXTS);
}

COLD static void keep_as_freed(struct context *context)
{
    static struct context *kept[KEPT_AFTER_FREE];
    static size_t oldest;
    context->row.flags |= CONTEXT_FREED;
    path_log_close(context->paths);
    if (kept[oldest])
        destroy(kept[oldest]);
    kept[oldest] = context;
    oldest = (oldest + 1) % KEPT_AFTER_FREE;
    context_unref(context->partitioned);
}

void context_unref(struct context *context)
{
    if (context && --context->users == 0)
        keep_as_freed(context);
}

void context_note_buffered_send(struct context *context)
{
    static struct context *kept[KEPT_FOR_BUFFERED_SENDS];
    static size_t oldest;
    state_set_flag(PROCESS_UNLISTED_SENDS);
    for (size_t i = 0; i < KEPT_FOR_BUFFERED_SENDS; i++)
        if (kept[i] == context)
            return;
    context_ref(context);
    context_unref(kept[oldest]);
    kept[oldest] = context;
    oldest = (oldest + 1) % KEPT_FOR_BUFFERED_SENDS;
}

void context_unbind(struct context *context)
{
    if (!context || (context->row.flags & CONTEXT_FREED))
        return;
    struct context **link = bucket_of(context->row.handle);
    while (*link != context)
        link = &(*link)->next_in_bucket;
    *link = context->next_in_bucket;
    recorder_state.handles_generation++;
    context->row.flags |= CONTEXT_FREED;
    context_unref(context);
}

void context_bind(struct context *context, word handle)
{
    if (!context)
        return;
    context_unbind(context_find(context->row.kind, handle));
    context->row.handle = handle;
    context->next_in_bucket = *bucket_of(handle);
    *bucket_of(handle) = context;
}

COLD static struct context *add_foreign_context(enum record_context_kind kind, word handle)
{
    struct context *context =
        context_new(kind, record_hash(handle), (struct members){ .unknown = true }, NULL);
    context_bind(context, handle);
    state_set_flag(PROCESS_FORGOT_CONTEXTS);
    return context;
}

struct context *context_of_handle(enum record_context_kind kind, word handle)
{
    struct context *context = context_find(kind, handle);
    return context ? context : add_foreign_context(kind, handle);
}

struct context *context_of_call(const struct call *call)
{
    if (HAS(call, comm))
        return context_of_handle(CONTEXT_COMMUNICATOR, HANDLE(call, comm));
    if (HAS(call, win))
        return context_of_handle(CONTEXT_WINDOW, HANDLE(call, win));
    if (HAS(call, file))
        return context_of_handle(CONTEXT_FILE, WORD(call, file));
    if (WORD(call, freed_comm))
        return context_of_handle(CONTEXT_COMMUNICATOR, abi_handle_at(POINTER(call, freed_comm), 0));
    if (WORD(call, freed_win))
        return context_of_handle(CONTEXT_WINDOW, abi_handle_at(POINTER(call, freed_win), 0));
    if (WORD(call, freed_file))
        return context_of_handle(CONTEXT_FILE, *(word *)POINTER(call, freed_file));
    return NULL;
}

struct context *context_of_meeting(uint64_t id, struct members members, const struct call *maker)
{
    static size_t meeting_count;
    struct context *meeting = context_find(CONTEXT_MEETING, id);
    if (meeting || meeting_count == MAX_MEETINGS) {
        private_heap_free(members.runs);
        if (!meeting)
            state_set_flag(PROCESS_FORGOT_CONTEXTS);
        return meeting;
    }
    meeting_count++;
    meeting = context_new(CONTEXT_MEETING, id, members, maker);
    context_bind(meeting, id);
    return meeting;
}

struct context *context_for_partitioned(struct context *comm)
{
    if (comm && !comm->partitioned) {
        comm->partitioned = context_new_child(comm, 0, CONTEXT_PARTITIONED, context_copy_members(comm), NULL);
        context_set_name(comm->partitioned, comm->row.name);
    }
    return comm ? comm->partitioned : NULL;
}

uint64_t context_enter_step(struct context *context, const struct record_step *step, uint16_t path)
{
    if (!context)
        return 0;
    context->history = record_hash(context->history ^ step->history);
    context->row.empty_steps += step->bytes == 0;
    mpiwhy_step_row *slot = &context->steps[++context->row.steps % RECENT_STEPS];
    *slot = *step;
    slot->context = context->serial;
    slot->number = context->row.steps;
    slot->history = context->history;
    path_log_add(&context->paths, context->row.id, slot->number, path);
    return slot->number;
}
