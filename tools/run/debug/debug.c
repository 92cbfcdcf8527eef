/* What follows a run when a model is being timed or debugged. */

#include "tools/run/debug/debug.h"

#include "tools/run/debug/trace.h"
#include "tools/run/verify.h"

cli_status run_check_debug_flags(run_flags *flags)
{
    flags->verify |= flags->expected != NULL;
    flags->engine.profile |= flags->trace != NULL;
    flags->engine.no_range_checks = !flags->inputs.count && !flags->list; /* it is made up */
    if (flags->tolerance >= 0 && !flags->verify)
        return cli_usage_error("--tolerance needs --verify or --expected");
    return flags->trace ? run_check_trace(flags->trace) : CLI_DONE;
}

cli_status run_debug(const run_batch *batch, const run_timing *timing)
{
    const run_flags *flags = batch->session->flags;
    if (!flags->json)
        run_print_timing(batch->session, timing);
    const cli_status status = flags->trace ? run_write_trace(batch->session) : CLI_DONE;
    return status == CLI_DONE && flags->verify ? run_verify(batch->session) : status;
}
