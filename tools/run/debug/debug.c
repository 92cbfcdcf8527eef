/* What follows a run when a model is being timed or debugged. */

#include "tools/run/debug/debug.h"

cli_status run_check_debug_flags(run_flags *flags)
{
    flags->verify |= flags->expected != NULL;
    return CLI_DONE;
}

bool run_is_debugging(const run_flags *flags)
{
    return flags->bench || flags->engine.profile || flags->trace || flags->verify;
}

cli_status run_debug(const run_batch *batch, const run_timing *timing)
{
    if (!batch->session->flags->json)
        run_print_timing(batch->session, timing);
    return CLI_DONE;
}
