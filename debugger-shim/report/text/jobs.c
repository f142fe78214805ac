/* Lists the user's jobs, for `mpiwhy jobs`. */
#include "mpir/launchers/job.h"
#include "report/json.h"
#include "report/table.h"
#include "report/text/listings.h"

static const char *first_executable(const struct job *job)
{
    FOR_EACH (const struct job_rank, rank, job->ranks)
        if (rank->id.executable)
            return rank->id.executable;
    return NULL;
}

static json_t *jobs_json(const GPtrArray *jobs)
{
    json_t *array = json_array();
    FOR_EACH_PTR (const struct job, job, jobs) {
        json_array_append_new(array, json_pack("{soss*sosisoso}", "pid",
                                               job->pid ? json_integer(job->pid) : json_null(), "target",
                                               job->scheduler_id, "launcher", json_text(job->launcher),
                                               "size", job->ranks->len, "prepared",
                                               job->pid ? json_boolean(job->has_recorder) : json_null(),
                                               "executable", json_text(first_executable(job))));
    }
    return json_pack("{so}", "jobs", array);
}

void report_jobs(const GPtrArray *jobs, const struct report_options *options)
{
    if (options->json) {
        json_print_document(jobs_json(jobs), options->out);
        return;
    }
    SCOPED(table) *table = table_new("");
    bool has_step = jobs->len > 0 && ((const struct job *)jobs->pdata[jobs->len - 1])->scheduler_id;
    table_head(table, has_step ? "JOB" : "PID", "RANKS", "LAUNCHER", "RECORDER", "PROGRAM", NULL);
    FOR_EACH_PTR (const struct job, job, jobs) {
        table_row(table);
        table_cell(table, "%s", job_name(job));
        table_cell(table, "%u%s", job->ranks->len, job->size_known ? "" : "+");
        table_cell(table, "%s", job->launcher);
        table_cell(table, "%s", !job->pid ? "?" : job->has_recorder ? "yes" : "no");
        table_cell(table, "%s", first_executable(job) ?: "?");
    }
    if (jobs->len > 0)
        table_print(table, options);
    else
        print_line(options->out, "You have no MPI job on this machine.");
}
