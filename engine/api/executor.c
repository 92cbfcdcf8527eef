/* Creates executors, and runs them. */

#include <inttypes.h>
#include <string.h>

#include "api/devices.h"
#include "api/handles.h"
#include "api/planning.h"
#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"
#include "base/diagnostics/report.h"
#include "passes/lower/lower.h"

typedef struct creation {
    const acl_model *model;
    const acl_options *options;
    const acl_executor *original;
    acl_executor *executor;
} creation;

static bool create(acl_arena *arena, void *arguments, acl_report *report)
{
    creation *self = arguments;
    acl_executor *executor = ACL_NEW(arena, acl_executor);
    executor->arena = arena;
    executor->model = self->model;
    executor->shared = acl_shared_create_for(arena);
    acl_shared_hold(self->model->shared, executor->shared->arena);
    acl_plan *plan =
        acl_plan_with_options(executor->shared->arena, self->model->source, self->options,
                              ACL_FOR_RUNNING, self->model->random_weights, report);
    if (!plan || !plan->graph)
        return acl_report_errors(report) == 0 &&
               acl_report_error(report, (acl_location){.source = self->model->source->source},
                                "the graph cannot run without its weights");

    acl_pool *pool = acl_pool_create(arena, plan->target.threads);
    executor->program = acl_program_prepare(plan, self->original ? self->original->program : NULL,
                                            pool, acl_device_driver, self->options->tuning, report);
    if (!executor->program)
        return false;
    executor->runner =
        acl_runner_create(arena, executor->program, pool, self->options->profile, report);
    self->executor = executor->runner ? executor : NULL;
    return self->executor;
}

/* Under `auto`, a device that fails is done without. */
static bool create_somewhere(acl_arena *arena, void *arguments, acl_report *report)
{
    creation *self = arguments;
    if (self->options->backend || acl_needs_a_device(self->options, self->model->source))
        return create(arena, self, report);

    acl_report *first = acl_report_in(arena);
    acl_arena *attempt = acl_arena_child(arena);
    if (create(attempt, self, first) || acl_report_status(first) != ACL_DEVICE_ERROR) {
        acl_report_merge(report, first);
        if (self->executor)
            self->executor->arena = arena;
        return self->executor;
    }
    acl_report_recovery(report, "the model runs on the cpu, as the OpenCL device failed", first);
    acl_arena_destroy(attempt);
    acl_options *on_host = acl_duplicate(arena, self->options, 1, sizeof *on_host);
    on_host->backend = acl_backend_cpu.name;
    self->options = on_host;
    return create(arena, self, report);
}

/* Whether it runs elsewhere than it was asked to; under `auto`, on the reference. */
static bool fell_back(const acl_node *step, const char *asked)
{
    if (step->pin || step->serves || step->op == &acl_op_transfer)
        return false;
    if (!asked)
        return step->backend == &acl_backend_reference;
    return strcmp(step->backend->name, strcmp(asked, "neon") ? asked : acl_backend_cpu.name) != 0;
}

/* Tells a log what was chosen. `report` is the caller's own. */
static void note_choices(const acl_executor *executor, const acl_options *options, bool is_derived,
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

static acl_status create_and_note(creation self, acl_executor **executor, acl_report *report)
{
    self.options = acl_options_or_defaults(self.options);
    acl_status status = acl_call(create_somewhere, &self, report);
    if (self.executor)
        note_choices(self.executor, self.options, self.original, report);
    *executor = self.executor;
    return status;
}

acl_status acl_executor_create(const acl_model *model, const acl_options *options,
                               acl_executor **executor, acl_report *report)
{
    if (model && executor)
        return create_and_note((creation){model, options}, executor, report);
    if (executor)
        *executor = NULL;
    return acl_bad_argument(report, "acl_executor_create needs a model and a handle");
}

acl_status acl_executor_derive(const acl_executor *original, const acl_options *options,
                               acl_executor **derived, acl_report *report)
{
    if (original && derived)
        return create_and_note((creation){original->model, options, original}, derived, report);
    if (derived)
        *derived = NULL;
    return acl_bad_argument(report, "acl_executor_derive needs an executor and a handle");
}

static bool create_clone(acl_arena *arena, void *arguments, acl_report *report)
{
    creation *self = arguments;
    acl_executor *clone = acl_duplicate(arena, self->original, 1, sizeof *clone);
    clone->arena = arena;
    acl_shared_hold(clone->shared, arena);
    acl_pool *pool = acl_pool_create(arena, clone->program->plan->target.threads);
    clone->runner =
        acl_runner_create(arena, clone->program, pool, self->original->runner->profile, report);
    self->executor = clone->runner ? clone : NULL;
    return self->executor;
}

acl_status acl_executor_clone(const acl_executor *original, acl_executor **clone,
                              acl_report *report)
{
    creation self = {.original = original};
    acl_status status =
        original && clone
            ? acl_call(create_clone, &self, report)
            : acl_bad_argument(report, "acl_executor_clone needs an executor and a handle");
    if (clone)
        *clone = self.executor;
    return status;
}

void acl_executor_destroy(acl_executor *executor)
{
    if (executor)
        acl_arena_destroy(executor->arena);
}

const acl_plan *acl_executor_plan(const acl_executor *executor)
{
    return executor ? &executor->runner->plan : NULL;
}

uint64_t acl_executor_packed_weight_bytes(const acl_executor *executor)
{
    return executor ? executor->program->weight_bytes : 0;
}

uint64_t acl_executor_arena_bytes(const acl_executor *executor)
{
    return executor ? acl_program_arena_bytes(executor->program) : 0;
}

acl_status acl_executor_run(acl_executor *executor, acl_report *report)
{
    if (!executor)
        return acl_bad_argument(report, "acl_executor_run needs an executor");
    return acl_runner_run(executor->runner, report);
}

double acl_executor_compute_milliseconds(const acl_executor *executor)
{
    if (!executor)
        return 0;
    executor->runner->times_transfers = true;
    return executor->runner->milliseconds;
}

typedef struct observing {
    acl_runner *runner;
    acl_observer *observer;
    void *context;
} observing;

static bool observe(acl_arena *arena, void *arguments, acl_report *report)
{
    const observing *self = arguments;
    acl_observe(arena, self->runner, self->observer, self->context, report);
    return false;
}

acl_status acl_executor_observe(acl_executor *executor, acl_observer *observer, void *context,
                                acl_report *report)
{
    if (!executor || !observer)
        return acl_bad_argument(report, "acl_executor_observe needs an executor and an observer");
    return acl_call(observe, &(observing){executor->runner, observer, context}, report);
}
