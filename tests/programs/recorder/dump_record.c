/* Preloaded beside the recorder: as a rank exits, writes its record to record.PID, a JSON row a line. */
#include "mpir/recorder/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#pragma weak mpiwhy_state

static int world_rank(const mpiwhy_context *context, int64_t position)
{
    return record_runs_at(context->runs, context->row.run_count, position);
}

static void print_sums(FILE *file, const char *key, struct record_sums sums)
{
    fprintf(file, ", \"%s\": [%" PRIu64 ", %" PRIu64 ", %" PRIu64 "]", key, sums.count, sums.tags,
            sums.hashes);
}

static void print_context(FILE *file, const mpiwhy_context *context)
{
    const mpiwhy_context_row *row = &context->row;
    int self = world_rank(context, row->local_rank);
    fprintf(file,
            "{\"row\": \"context\", \"id\": %" PRIu64 ", \"rank\": %d, \"members\": %d, \"foreign\": %d, "
            "\"inexact\": %d, \"steps\": %" PRIu64 ", \"history\": %" PRIu64 ", \"call\": \"%s\"}\n",
            row->id, self, row->size + row->remote_size, !!(row->flags & CONTEXT_FOREIGN),
            !!(row->flags & CONTEXT_INEXACT), row->steps, context->history, row->call ? row->call : "");
    for (uint32_t i = 0; i < context->channel_slots; i++) {
        const mpiwhy_channel_row *channel = &context->channels[i];
        if (!channel->context)
            continue;
        fprintf(file,
                "{\"row\": \"channel\", \"id\": %" PRIu64 ", \"rank\": %d, \"peer\": %d, \"inexact\": %d",
                row->id, self, world_rank(context, channel->peer + (row->remote_size ? row->size : 0)),
                channel->inexact);
        print_sums(file, "sent", channel->sent);
        print_sums(file, "received", channel->received);
        fputs("}\n", file);
    }
}

__attribute__((destructor)) static void dump_record(void)
{
    if (!&mpiwhy_state || !mpiwhy_state.threads)
        return;
    char name[32];
    snprintf(name, sizeof name, "record.%d", getpid());
    FILE *file = fopen(name, "w");
    if (!file)
        return;
    fprintf(file, "{\"row\": \"process\", \"lost_track\": %d}\n",
            !!(mpiwhy_state.row.flags & PROCESS_LOST_TRACK));
    for (const mpiwhy_context *context = mpiwhy_state.contexts; context; context = context->next)
        print_context(file, context);
    for (const mpiwhy_operation *operation = mpiwhy_state.operations; operation; operation = operation->next)
        if (operation->row.kind != OPERATION_PROBE)
            fprintf(file, "{\"row\": \"operation\", \"call\": \"%s\"}\n", operation->row.call);
    fclose(file);
}
