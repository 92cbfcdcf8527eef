/* Tells a log what was chosen for an executor. */

#include "api/notes.h"

#include <inttypes.h>
#include <string.h>

#include "api/options.h"
#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"
#include "base/diagnostics/log.h"
#include "passes/lower/transfer.h"

/* Whether it runs elsewhere than it was asked to; under `auto`, on the reference. */
static bool fell_back(const acl_node *step, const char *asked)
{
    if (step->pin || step->serves || step->op == &acl_op_transfer)
        return false;
    if (!asked)
        return step->backend == &acl_backend_reference;
    return strcmp(step->backend->name, strcmp(asked, "neon") ? asked : acl_backend_cpu.name) != 0;
}

void acl_note_choices(const acl_executor *executor, const acl_options *options, bool is_derived,
                      acl_report *report)
{
    if (!acl_report_has_log(report))
        return;
    const acl_program *program = executor->program;
    const acl_plan *plan = program->plan;
    const acl_location model = {.source = plan->graph->source};
    const acl_subject none = {0};
    acl_report_note(report, model, none, "the cpu has %s, and %d thread%s", acl_plan_isa(plan),
                    plan->target.threads, plan->target.threads == 1 ? "" : "s");
    if (plan->uses_device)
        acl_report_note(report, model, none, "the OpenCL device is %s", plan->target.gpu.name);

    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_node *step = plan->steps.items[i];
        const acl_node *node = step->origins.count > 0 ? step->origins.items[0] : step;
        if (fell_back(step, options->backend))
            acl_report_note(report, node->where, (acl_subject){node->op->name, node->name},
                            "it falls back to %s: %s", step->backend->name,
                            step->reason ? step->reason : "no other back end takes it");
    }

    acl_report_note(report, model, none,
                    "%zu steps take %" PRIu64 " bytes of weights and %" PRIu64
                    " of arena on the host",
                    plan->steps.count, program->weight_bytes, acl_program_arena_bytes(program));
    if (is_derived)
        acl_report_note(report, model, none,
                        "%" PRIu64 " bytes of packed weights are shared with the original",
                        program->reused_bytes);
}
