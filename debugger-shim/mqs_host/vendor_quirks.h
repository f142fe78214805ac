/* Where vendors' DLLs depart from the interface, or from the truth. */
#pragma once

#include "mqs_host/session.h"

/* Why nothing that the DLL lists for this rank can be believed, or NULL. */
const char *quirks_unusable_reason(const struct session *session);

/* Why a class that the DLL lists without complaint is still not whole, or NULL. */
const char *quirks_partial_reason(const struct dll *dll, int op_class);

/* Mends an operation in place, and returns flags of enum mqsx_entry_flag for what cannot be mended. */
uint32_t quirks_fix_operation(const struct dll *dll, mqs_pending_operation *operation);
