/* Creates executors, reshapes them, and runs them. */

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

static acl_executor *executor_of(acl_arena *arena, const acl_model *model, acl_flow *flow)
{
    const acl_executor executor = {arena, model, flow, acl_report_in(arena)};
    return flow ? acl_duplicate(arena, &executor, 1, sizeof executor) : NULL;
}

static bool create(acl_arena *arena, void *arguments, acl_report *report)
{
    creation *self = arguments;
    const acl_model *model = self->model;
    const acl_options *options = self->options;
    const acl_graph *source = options->has_precision ? model->narrowed : model->source;
    acl_shared *shared = acl_shared_create_for(arena);
    acl_shared_hold(model->shared, shared->arena);
    acl_plan *plan = acl_plan_with_options(shared->arena, source, options, ACL_FOR_RUNNING,
                                           model->random_weights, report);
    if (!plan || (!plan->graph && !plan->partition))
        return acl_report_errors(report) == 0 &&
               acl_report_error(report, (acl_location){.source = model->source->source},
                                "the graph cannot run without its weights");
    const acl_machine machine = {.cache =
                                     source == model->source ? model->cache : model->narrowed_cache,
                                 .model = model->shared,
                                 .driver = acl_device_driver,
                                 .tuning = options->tuning,
                                 .profile = options->profile,
                                 .seed = options->seed};
    const acl_flow *original = self->original ? self->original->flow : NULL;
    self->executor = executor_of(
        arena, model, acl_flow_create(arena, &machine, source, shared, plan, original, report));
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
        if (!self->executor)
            return false;
        acl_executor *executor = self->executor;
        self->executor = NULL; /* should memory run out */
        acl_flow_allow_fallback(executor->flow);
        executor->arena = arena;
        self->executor = executor;
        return true;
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
    if (step->pin || step->serves || step->op == &acl_op_transfer || step->outputs.items[0]->fixed)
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
    const acl_flow *flow = executor->flow;
    const acl_plan *plan = &flow->plan;
    const acl_location model = {.source = flow->source->source};
    const acl_subject none = {0};
    acl_report_note(report, model, none, "the cpu has %s, and %d thread%s", acl_plan_isa(plan),
                    plan->target.threads, plan->target.threads == 1 ? "" : "s");
    if (acl_plan_device(plan))
        acl_report_note(report, model, none, "the OpenCL device is %s", acl_plan_device(plan));

    for (size_t s = 0; s < flow->reached.count; s++) {
        const acl_node_list *steps = &flow->reached.items[s]->variants[0]->plan.steps;
        for (size_t i = 0; i < steps->count; i++) {
            const acl_node *step = steps->items[i];
            const acl_node *node = step->origins.count > 0 ? step->origins.items[0] : step;
            if (fell_back(step, options->backend))
                acl_report_note(report, node->where, (acl_subject){node->op->name, node->name},
                                "it falls back to %s: %s", step->backend->name,
                                step->reason ? step->reason : "no other back end takes it");
        }
    }

    acl_report_note(
        report, model, none,
        "%zu steps take %" PRIu64 " bytes of weights and %" PRIu64 " of arena on the host",
        acl_plan_step_count(plan), acl_flow_weight_bytes(flow), acl_flow_arena_bytes(flow));
    if (is_derived)
        acl_report_note(report, model, none,
                        "%" PRIu64 " bytes of packed weights are shared with the original",
                        acl_flow_reused_bytes(flow));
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
    self->executor = executor_of(arena, self->original->model,
                                 acl_flow_clone(arena, self->original->flow, report));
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

static void summarise(void *flow)
{
    acl_flow_plan(flow);
}

const acl_plan *acl_executor_plan(const acl_executor *executor)
{
    return executor && acl_guard(summarise, executor->flow) ? &executor->flow->plan : NULL;
}

uint64_t acl_executor_packed_weight_bytes(const acl_executor *executor)
{
    return executor ? acl_flow_weight_bytes(executor->flow) : 0;
}

uint64_t acl_executor_arena_bytes(const acl_executor *executor)
{
    return executor ? acl_flow_arena_bytes(executor->flow) : 0;
}

/* ---- Calls that change an executor ----------------------------------------------------------- */

typedef struct change {
    acl_executor *executor;
    const void *argument;
} change;

/* As acl_call(), but it allocates nothing of its own. */
static acl_status apply(void (*body)(void *change), acl_executor *executor, const void *argument,
                        acl_report *report)
{
    const bool finished = acl_guard(body, &(change){executor, argument});
    const acl_status status = finished ? acl_report_status(executor->report) : ACL_OUT_OF_MEMORY;
    executor->flow->watcher = NULL;
    acl_flow_end_observation(executor->flow);
    acl_report_merge(finished ? report : NULL, executor->report);
    if (!finished)
        acl_report_failure(report, status, ACL_NOWHERE, "memory ran out");
    return status;
}

static void reshape(void *context)
{
    const change *self = context;
    acl_flow_reshape(self->executor->flow, self->argument, self->executor->report);
}

acl_status acl_executor_reshape(acl_executor *executor, const acl_options *options,
                                acl_report *report)
{
    if (!executor)
        return acl_bad_argument(report, "acl_executor_reshape needs an executor");
    return apply(reshape, executor, &acl_options_or_defaults(options)->bindings, report);
}

static void reset(void *context)
{
    acl_flow_reset(((const change *)context)->executor->flow);
}

acl_status acl_executor_reset(acl_executor *executor, acl_report *report)
{
    if (!executor)
        return acl_bad_argument(report, "acl_executor_reset needs an executor");
    return apply(reset, executor, NULL, report);
}

static void run(void *context)
{
    const change *self = context;
    self->executor->flow->watcher = self->argument;
    acl_flow_run(self->executor->flow, self->executor->report);
}

acl_status acl_executor_run(acl_executor *executor, acl_report *report)
{
    if (!executor)
        return acl_bad_argument(report, "acl_executor_run needs an executor");
    return apply(run, executor, NULL, report);
}

acl_status acl_executor_observe(acl_executor *executor, acl_observer *observer, void *context,
                                acl_report *report)
{
    if (!executor || !observer)
        return acl_bad_argument(report, "acl_executor_observe needs an executor and an observer");
    return apply(run, executor, &(acl_watcher){observer, context}, report);
}

void acl_executor_cancel(acl_executor *executor)
{
    if (executor)
        atomic_store_explicit(&executor->flow->machine.is_cancelled, true, memory_order_relaxed);
}

void acl_executor_set_interrupt_check(acl_executor *executor, acl_interrupt_check *check,
                                      void *context)
{
    if (!executor)
        return;
    executor->flow->machine.interrupt_check = check;
    executor->flow->machine.interrupt_context = context;
}

double acl_executor_compute_milliseconds(const acl_executor *executor)
{
    if (!executor)
        return 0;
    executor->flow->machine.times_transfers = true;
    return executor->flow->milliseconds;
}
