/* Workarounds for vendors' DLLs, where they depart from the interface or give wrong results. */
#pragma once

#include "mqs_host/session.h"

/* Only a DLL's version string shows whose it is. */
enum dll_vendor quirks_find_vendor(const char *version);

/* The classes of queue that a DLL never lists, as bits. This goes by its path, so it need not be loaded. */
unsigned quirks_missing_classes(const char *path);

/* Why nothing that the DLL lists for this rank can be trusted, or NULL. */
const char *quirks_unusable_reason(struct session *session);

/* Why a queue that the DLL lists without an error is still incomplete, or NULL. */
const char *quirks_partial_reason(const struct dll *dll, int op_class);

/* Corrects an operation in place. Returns flags of enum mqsx_entry_flag for what cannot be corrected. */
uint32_t quirks_fix_operation(const struct dll *dll, mqs_pending_operation *operation);
