#include "cli/output_format.h"

#include "report/pictures.h"
#include "report/text/diagnosis.h"
#include "target/core.h"

enum { SHOWN_DATA_BYTES = 16 };

/* A page lists every queue. It gets mailed, so it has the contents of messages only when they are asked for.
 */
struct collect_options form_collect_options(const struct request *request)
{
    struct collect_options options = { .depth = request->html ? COLLECT_ALL : COLLECT_QUICKLY,
                                       .reader = request->reader };
    if (!request->html)
        options.reader.data_bytes = SHOWN_DATA_BYTES;
    return options;
}

/* The names of a job's or a core's source files come from its binaries. A snapshot's may be anyone's choice.
 */
static enum source_policy source_policy(const struct request *request)
{
    if (request->no_source)
        return SOURCE_NONE;
    bool is_snapshot = request->files && !request->files->pdata[1] && !core_is_core_file(request->target);
    return is_snapshot && !request->reader.trust ? SOURCE_IF_VOUCHED_FOR : SOURCE_AS_NAMED;
}

void form_print(const struct request *request, const struct observation *seen)
{
    if (request->html)
        report_page(seen->snapshot, seen->diagnosis, source_policy(request), request->report.out);
    else if (request->dot)
        report_dot(seen->diagnosis, request->report.out);
    else
        report_diagnosis(seen->diagnosis, &request->report);
}
