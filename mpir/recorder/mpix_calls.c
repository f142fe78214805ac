/* Wraps the MPIX_ calls that can end a wait which does not name them. The others need no record. Their
 * messages and collectives match only each other's, and the communicators and requests that they create count
 * as unknown. */
#include "mpir/recorder/next_symbol.h"
#include "mpir/recorder/state.h"
#include "mpir/recorder/trampoline.h"
#include "mpir/recorder/user_callback_flag.h"

__attribute__((used)) void *route_revoke(void *first, void *second, void *site,
                                         struct exported_symbol *symbol)
{
    (void)first, (void)second;
    state_set_flag(PROCESS_MAY_REVOKE | PROCESS_HAS_REVOKED);
    return next_symbol_route(symbol, site).next;
}

__attribute__((used)) void *route_async_start(void *first, void *second, void *site,
                                              struct exported_symbol *symbol)
{
    (void)first, (void)second;
    callbacks_note_progress_hook();
    return next_symbol_route(symbol, site).next;
}

#define ENTRY(call, router) \
    __attribute__((used)) static struct exported_symbol symbol_##call = { .name = #call }; \
    TRAMPOLINE(call, router, "endbr64; lea symbol_" #call "(%rip), %r11\n")
#define EXTENSION(call, router) ENTRY(call, router) ENTRY(P##call, router)

EXTENSION(MPIX_Comm_revoke, route_revoke)
EXTENSION(MPI_Comm_revoke, route_revoke)
EXTENSION(MPIX_Async_start, route_async_start)
