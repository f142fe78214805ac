/* The wrappers, compiled as one unit with all that a common call runs through. The compiler then makes each
 * such call its own copy of the general code, with the call's description folded away. */
// NOLINTBEGIN(bugprone-suspicious-include)
#include "mpir/recorder/call.c"
#include "mpir/recorder/contexts.c"
#include "mpir/recorder/datatypes.c"
#include "mpir/recorder/failed_polls.c"
#include "mpir/recorder/habits.c"
#include "mpir/recorder/handlers/collectives.c"
#include "mpir/recorder/handlers/completion.c"
#include "mpir/recorder/handlers/messages.c"
#include "mpir/recorder/handlers/perform.c"
#include "mpir/recorder/handlers/repeats.c"
#include "mpir/recorder/intercept.c"
#include "mpir/recorder/journal.c"
#include "mpir/recorder/ledger.c"
#include "mpir/recorder/operations.c"
#include "mpir/recorder/requests.c"
#include "mpir/recorder/spares.c"
#include "mpir/recorder/state.c"
#include "mpir/recorder/streak.c"
#include "mpir/recorder/threads.c"
#include "mpir/recorder/wrappers.c"
// NOLINTEND(bugprone-suspicious-include)
