#include "mpir/recorder/requests.h"

#include <stdlib.h>

/* A bucket chains one request for each handle, and that one leads to the ring of its twins. */
static struct operation **buckets;
static size_t bucket_count, handle_count;

static struct operation **link_to(word handle)
{
    struct operation **link = &buckets[(handle * 0x9e3779b97f4a7c15U >> 32) & (bucket_count - 1)];
    while (*link && (*link)->request != handle)
        link = &(*link)->next_in_bucket;
    return link;
}

static void grow(void)
{
    struct operation **old = buckets;
    size_t old_count = bucket_count, count = old_count ? 2 * old_count : 256;
    struct operation **grown = calloc(count, sizeof *grown);
    if (!grown)
        return;
    buckets = grown;
    bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (struct operation *request = old[i], *next; request; request = next) {
            next = request->next_in_bucket;
            request->next_in_bucket = NULL;
            *link_to(request->request) = request;
        }
    }
    free(old);
}

bool requests_add(struct operation *request, word handle)
{
    if (handle_count >= bucket_count)
        grow();
    if (!buckets)
        return false;
    request->request = handle;
    struct operation **link = link_to(handle);
    struct operation *oldest = *link;
    if (oldest) {
        request->next_twin = oldest;
        request->previous_twin = oldest->previous_twin;
        request->previous_twin->next_twin = oldest->previous_twin = request;
    } else {
        request->next_twin = request->previous_twin = *link = request;
        request->next_in_bucket = NULL;
        handle_count++;
    }
    return true;
}

static void pass_lead_to_twin(struct operation **link)
{
    (*link)->next_twin->next_in_bucket = (*link)->next_in_bucket;
    *link = (*link)->next_twin;
}

void requests_remove(struct operation *request)
{
    struct operation **link = link_to(request->request);
    if (request->next_twin == request) {
        *link = request->next_in_bucket;
        handle_count--;
        return;
    }
    if (*link == request)
        pass_lead_to_twin(link);
    request->previous_twin->next_twin = request->next_twin;
    request->next_twin->previous_twin = request->previous_twin;
}

struct operation *requests_find(word handle)
{
    struct operation *oldest = buckets ? *link_to(handle) : NULL;
    return oldest ? oldest->previous_twin : NULL;
}

struct operation *requests_claim(word handle)
{
    struct operation **link = buckets ? link_to(handle) : NULL;
    if (!link || !*link)
        return NULL;
    /* Turning the ring keeps a wait for thousands of twins linear. */
    const struct operation *first = *link;
    do {
        struct operation *request = *link;
        pass_lead_to_twin(link);
        if (!request->claimed) {
            request->claimed = true;
            return request;
        }
    } while (*link != first);
    return NULL;
}
