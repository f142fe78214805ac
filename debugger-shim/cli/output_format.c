#include "cli/output_format.h"

#include "report/graph/dot.h"
#include "report/html/page.h"
#include "report/text/diagnosis.h"
#include "target/core.h"

enum { SHOWN_DATA_BYTES = 16 };

/* A page lists every queue. It gets mailed, so it has the contents of messages only when they are asked for.
 */
struct collect_options output_format_collect_options(const struct cli_args *args)
{
    struct collect_options options = { .depth = args->html ? COLLECT_ALL : COLLECT_QUEUES,
                                       .reader = args->reader };
    if (!args->html)
        options.reader.data_bytes = SHOWN_DATA_BYTES;
    return options;
}

/* The names of a job's or a core's source files come from its binaries. A snapshot's may be anyone's choice.
 */
static enum source_policy source_policy(const struct cli_args *args)
{
    if (args->no_source)
        return SOURCE_NONE;
    bool is_snapshot = args->files && !args->files->pdata[1] && !core_is_core_file(args->target);
    return is_snapshot && !args->reader.trust ? SOURCE_IF_VERIFIED : SOURCE_TRUSTED;
}

void output_format_print(const struct cli_args *args, const struct diagnosed_snapshot *result)
{
    if (args->html)
        report_html(result->snapshot, result->diagnosis, source_policy(args), args->report.out);
    else if (args->dot)
        report_dot(result->diagnosis, args->report.out);
    else
        report_diagnosis(result->diagnosis, &args->report);
}
