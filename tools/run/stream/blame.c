/* Tells the faults of one file from those of the model and the options, which are there without it.
 */

#include "tools/run/stream/blame.h"

#include "tools/common/text.h"

#include <stdlib.h>
#include <string.h>

static bool holds(const acl_report *report, const acl_diagnostic *wanted)
{
    for (size_t i = 0; i < acl_report_count(report); i++)
        if (strcmp(acl_report_diagnostic(report, i)->text, wanted->text) == 0)
            return true;
    return false;
}

static bool is_fault_of_file(run_blame *blame, const run_session *session, size_t input,
                             acl_status prepared)
{
    bool is_tensor = session->feeds[input].tensor != NULL;
    if (prepared == ACL_UNSUPPORTED || prepared == ACL_FILE_ERROR ||
        !(is_tensor || session->sized_by_pictures))
        return false;
    if (!blame->without_file)
        blame->without_file = run_session_try_without(session, input);
    const char *tuning = session->flags->engine.tuning;
    for (size_t i = 0; i < acl_report_count(session->report); i++) {
        const acl_diagnostic *fault = acl_report_diagnostic(session->report, i);
        /* A tensor overrides the default extents, so another may suit a node that they do not. */
        if (fault->severity != ACL_SEVERITY_ERROR || (is_tensor && fault->node))
            continue;
        if (holds(blame->without_file, fault) ||
            (tuning && fault->file && strcmp(fault->file, tuning) == 0))
            return false;
    }
    return true;
}

static bool has_fault_at_node(const acl_report *report)
{
    for (size_t i = 0; i < acl_report_count(report); i++) {
        const acl_diagnostic *fault = acl_report_diagnostic(report, i);
        if (fault->severity == ACL_SEVERITY_ERROR && fault->node)
            return true;
    }
    return false;
}

static void refuse_size(const run_feed *feed, const acl_tensor *input)
{
    char *dims = cli_format("%s", "");
    for (int axis = input->rank > 3; axis < input->rank; axis++)
        if (input->extent_names[axis])
            cli_append(&dims, " --dim %s=N", input->extent_names[axis]);
    cli_error("the model cannot be run on %s, of %d x %d pixels; to have pictures resized, give a "
              "size that it takes with%s, or with --size",
              feed->path, acl_image_width(feed->image), acl_image_height(feed->image),
              *dims ? dims : " --dim");
    free(dims);
}

cli_status run_settle_blame(run_blame *blame, run_session *session, size_t input,
                            acl_status prepared)
{
    const run_feed *feed = &session->feeds[input];
    bool is_of_file = prepared != ACL_OK && is_fault_of_file(blame, session, input, prepared);
    bool is_of_size = is_of_file && feed->image && has_fault_at_node(session->report);
    cli_status status = cli_settle(prepared, session->report, session->flags->model);
    if (is_of_size)
        refuse_size(feed, acl_model_input(session->model, input));
    else if (is_of_file)
        cli_error("the model cannot be run on %s", feed->path);
    return is_of_file ? CLI_DONE : status;
}
