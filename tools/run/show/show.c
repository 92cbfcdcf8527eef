/* Saves and prints what a run gave. */

#include "tools/run/show/show.h"

#include "tools/run/show/result.h"
#include "tools/run/show/save.h"

cli_status run_check_show_flags(const run_flags *flags)
{
    return run_check_save_ending(flags);
}

static void print_results(const run_batch *batch, const run_timing *timing)
{
    const run_flags *flags = batch->session->flags;
    for (size_t i = 0; i < batch->count; i++) {
        run_result result = {.session = batch->session,
                             .path = batch->paths[i],
                             .input = batch->input,
                             .item = i,
                             .batch_size = batch->capacity,
                             .timing = timing};
        if (flags->json)
            run_print_json(&result);
        else
            run_print_outputs(&result);
    }
}

cli_status run_show(const run_batch *batch, const run_timing *timing)
{
    run_session *session = batch->session;
    const char *save = session->flags->save;
    cli_status status = CLI_DONE;
    if (save)
        status = cli_settle(acl_executor_save_outputs(session->executor, save, session->report),
                            session->report, save);
    if (status == CLI_DONE)
        print_results(batch, timing);
    return status;
}
