#include "common/error.h"

GQuark mpiwhy_error_quark(void)
{
    return g_quark_from_static_string("mpiwhy");
}
