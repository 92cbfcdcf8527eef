/* The OpenCL back end: which nodes it takes, at what cost, and in which configuration. */

#include "backends/opencl/opencl.h"

#include <string.h>

#include "backends/opencl/gemm/strips.h"
#include "base/diagnostics/report.h"
#include "graph/check.h"
#include "graph/domain.h"
#include "ops/quant/lowp.h"
#include "ops/registry.h"
#include "ops/tensor/gather.h"

#define ACL_CL_FAMILY ACL_CL
#define ACL_CL_MOVER ACL_CL
#define ACL_CL(name, plain, quantised)                                                             \
    extern const acl_cl_algorithm acl_cl_algorithm_##plain, acl_cl_algorithm_##quantised;
#include "backends/opencl/algorithms.def"
#undef ACL_CL
#undef ACL_CL_FAMILY
#undef ACL_CL_MOVER

const acl_cl_algorithm acl_cl_algorithm_none = {0};

static const struct row {
    const acl_op *op;
    const acl_cl_algorithm *plain, *quantised;
    bool serves_family, is_mover;
} rows[] = {
#define ACL_CL(name, plain, quantised)                                                             \
    {&acl_op_##name, &acl_cl_algorithm_##plain, &acl_cl_algorithm_##quantised, false},
#define ACL_CL_FAMILY(name, plain, quantised)                                                      \
    {&acl_op_##name, &acl_cl_algorithm_##plain, &acl_cl_algorithm_##quantised, true},
#define ACL_CL_MOVER(name, plain, quantised)                                                       \
    {&acl_op_##name, &acl_cl_algorithm_##plain, &acl_cl_algorithm_##quantised, false, true},
#include "backends/opencl/algorithms.def"
};

static struct row row_for(const acl_op *op)
{
    struct row found = {op, &acl_cl_algorithm_none, &acl_cl_algorithm_none};
    for (size_t i = 0; i < ACL_COUNT(rows); i++) {
        if (rows[i].op == op)
            return rows[i];
        if (rows[i].serves_family && rows[i].op->infer == op->infer)
            found = rows[i];
    }
    return found;
}

static bool is_quantised(const acl_node *node)
{
    for (size_t i = 0; i < ACL_MAX(node->inputs.count, node->outputs.count); i++)
        if (acl_is_quantised(acl_node_input(node, i)) || acl_is_quantised(acl_node_output(node, i)))
            return true;
    return (node->op->flags & ACL_OP_QUANTISED) || acl_node_lowp(node);
}

static const acl_cl_algorithm *algorithm_for(const acl_node *node)
{
    const struct row row = row_for(node->op);
    return is_quantised(node) ? row.quantised : row.plain;
}

/* Whether weights go into strips depends on their data, which only preparing may read. */
static const acl_cl_algorithm *algorithm_with(const acl_node *node, const acl_strip_layout *strips)
{
    return strips->units > 0 ? &acl_cl_algorithm_strips : algorithm_for(node);
}

static bool is_too_large(const acl_node *node, const acl_value *value, const acl_gpu *gpu)
{
    return value && (acl_desc_count(&value->desc) >= INT32_MAX / 2 ||
                     acl_cl_bytes_held(node, value) > gpu->max_buffer_bytes);
}

static bool has_f64(const acl_node *node)
{
    bool found = false;
    for (size_t i = 0; i < node->inputs.count; i++)
        found |= acl_node_value(node, i) && acl_node_input(node, i)->type == ACL_F64;
    for (size_t i = 0; i < node->outputs.count; i++)
        found |= acl_node_output(node, i)->type == ACL_F64;
    return found;
}

/* A scatter computes only if it has a reduction. */
static bool only_moves(const acl_node *node)
{
    return row_for(node->op).is_mover && (acl_op_attribute(node->op, "reduction") < 0 ||
                                          acl_node_choice(node, "reduction") == ACL_SCATTER_NONE);
}

static const char *refusal(const acl_node *node, const acl_target *target)
{
    const acl_gpu *gpu = &target->gpu;
    const acl_cl_algorithm *algorithm = algorithm_for(node);
    if (!gpu->name[0])
        return "there is no OpenCL device";
    if (algorithm == &acl_cl_algorithm_none)
        return row_for(node->op).plain != algorithm ? "it has no quantised kernel for this operator"
                                                    : "it has no kernel for this operator";
    if (gpu->rounds_to_zero && is_quantised(node))
        return "the device rounds toward zero, so quantised results would differ";
    for (size_t i = 0; i < ACL_MAX(node->inputs.count, node->outputs.count); i++)
        if (is_too_large(node, acl_node_value(node, i), gpu) ||
            (i < node->outputs.count && is_too_large(node, node->outputs.items[i], gpu)))
            return "a tensor is too large for the device";
    const char *why = algorithm->refusal ? algorithm->refusal(node) : NULL;
    if (why || !has_f64(node))
        return why;
    if (is_quantised(node))
        return "it has no quantised kernel for f64";
    return gpu->has_doubles || only_moves(node) ? NULL : "the device has no doubles (cl_khr_fp64)";
}

/* The roofline, at the shares of the peaks that kernels of real sizes reach, after a launch. */
static double cost(const acl_node *node, const acl_target *target)
{
    const acl_gpu *gpu = &target->gpu;
    /* Most GPUs have one unit for 64-bit numbers to every 32 or more for floats. */
    const double rate = 0.4 * gpu->flops / (has_f64(node) ? 32 : 1);
    double arithmetic = 2 * (double)node->multiply_adds / rate;
    double memory = acl_node_traffic(node) / (0.7 * gpu->bandwidth);
    const acl_cl_algorithm *algorithm = algorithm_for(node);
    return gpu->launch_seconds + ACL_MAX(arithmetic, memory) +
           (algorithm->extra_cost ? algorithm->extra_cost(node, gpu) : 0);
}

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_cl_algorithm *algorithm = algorithm_with(node, &proposals->strips);
    if (algorithm->propose)
        algorithm->propose(node, gpu, proposals);
    else
        acl_cl_propose_groups(proposals, gpu, "plain");
}

acl_cl_proposals acl_cl_proposals_for(acl_arena *arena, const acl_node *node, const acl_gpu *gpu)
{
    const acl_prepare_context context = {acl_arena_child(arena)};
    acl_cl_proposals proposals = {arena, .strips = acl_cl_choose_strips(&context, node)};
    acl_arena_destroy(context.arena);
    propose(node, gpu, &proposals);
    return proposals;
}

static void add_domain_check(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_domain *domain = acl_device_domain(node);
    if (!domain)
        return;
    struct {
        int32_t count, lowest[ACL_MAX_RANK], highest[ACL_MAX_RANK];
    } ranges = {domain->range_count};
    _Static_assert(ACL_MAX_RANK == 8, "domain.cl has room for 8 ranges");
    for (int i = 0; i < domain->range_count; i++) {
        ranges.lowest[i] = (int32_t)domain->lowest[i];
        ranges.highest[i] = (int32_t)domain->highest[i];
    }
    const acl_desc *operand = acl_node_input(node, domain->operand);
    acl_cl_launch *launch = acl_cl_add_launch(plan, "types domain", "check_domain", ACL_F32);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, domain->operand));
    acl_cl_pass_int(launch, operand->type);
    acl_cl_pass_bytes(launch, &ranges, sizeof ranges);
    acl_cl_pass_buffer(launch, (acl_cl_buffer){ACL_CL_RESULT, node->outputs.count});
    acl_cl_pass_int(launch, acl_desc_count(operand));
    acl_cl_spread(plan, launch, acl_desc_count(operand), 1, 1);
}

static bool is_reshape(const acl_prepare_context *context)
{
    return context->packing && !context->packing->cache;
}

/* For what preparing alone needs. A reshape's own arena is soon reset, and is quicker than a new
 * one. */
static acl_arena *open_brief(const acl_prepare_context *context)
{
    return is_reshape(context) ? context->arena : acl_arena_child(context->arena);
}

static void close_brief(const acl_prepare_context *context, acl_arena *brief)
{
    if (brief != context->arena)
        acl_arena_destroy(brief);
}

/* `plan` has its configuration and its strips, and says how it is to be composed and built. */
static acl_cl_outcome install(const acl_prepare_context *context, const acl_node *node,
                              acl_cl_launch_plan plan, acl_kernel *kernel)
{
    plan.arena = open_brief(context);
    plan.gpu = &context->target->gpu;
    plan.node = node;
    plan.packing = context->packing;
    plan.pool = context->pool;
    plan.compiled = context->compiled ? context->compiled->algorithm : NULL;
    if (!acl_node_is_empty(node)) {
        add_domain_check(&plan, node);
        algorithm_with(node, &plan.strips)->compose(&plan, node);
    }
    acl_cl_outcome outcome =
        acl_cl_install(context->arena, context->device, &plan, node, kernel, context->report);
    close_brief(context, plan.arena);
    return outcome;
}

acl_cl_outcome acl_cl_prepare_as(const acl_prepare_context *context, const acl_node *node,
                                 const char *configuration, acl_kernel *kernel)
{
    const acl_cl_launch_plan plan = {.configuration = configuration,
                                     .strips = acl_cl_choose_strips(context, node)};
    return install(context, node, plan, kernel);
}

/* The search for a configuration that works. */
typedef struct search {
    acl_prepare_context context; /* its report collects the failures */
    const acl_node *node;
    acl_arena *brief;
    acl_strip_layout strips;
    acl_cl_building building;
    acl_cl_configurations failed;
} search;

/* A build takes a second, so an algorithm that keeps failing is given up. */
static bool is_given_up(const search *self, const char *configuration)
{
    enum { MOST_FAILURES = 3 };
    const size_t length = strcspn(configuration, " ");
    int failures = 0;
    for (size_t i = 0; i < self->failed.count; i++)
        failures += strcspn(self->failed.items[i], " ") == length &&
                    strncmp(self->failed.items[i], configuration, length) == 0;
    return failures >= MOST_FAILURES;
}

static bool try_form(search *self, const char *configuration, bool is_general, acl_kernel *kernel)
{
    const acl_cl_launch_plan plan = {.configuration = configuration,
                                     .strips = self->strips,
                                     .building = self->building,
                                     .is_general = is_general};
    const acl_cl_outcome outcome = install(&self->context, self->node, plan, kernel);
    if (outcome == ACL_CL_FAILED)
        ACL_PUSH(self->brief, self->failed, configuration);
    return outcome == ACL_CL_READY;
}

static bool try_configuration(search *self, const char *configuration, acl_kernel *kernel)
{
    return !is_given_up(self, configuration) && (try_form(self, configuration, false, kernel) ||
                                                 (self->building == ACL_CL_BUILDS_NOTHING &&
                                                  try_form(self, configuration, true, kernel)));
}

static uint64_t hash_shapes(const acl_node *node)
{
    uint64_t hash = 0;
    for (size_t i = 0; i <= node->inputs.count; i++) {
        const acl_desc *desc = i ? acl_node_input(node, i - 1) : acl_node_output(node, 0);
        if (desc)
            hash = acl_hash_words(hash, (const uint64_t *)desc->shape, (size_t)desc->rank);
    }
    return hash;
}

static bool prepare_first(search *self, acl_kernel *kernel)
{
    const acl_prepare_context *context = &self->context;
    const acl_cl_compiled *compiled = context->compiled ? context->compiled->state : NULL;
    if (compiled && compiled->shapes == hash_shapes(self->node) &&
        try_configuration(self, context->compiled->algorithm, kernel))
        return true;
    acl_cl_proposals proposals = {self->brief, .strips = self->strips};
    if (compiled && self->building == ACL_CL_BUILDS_NOTHING)
        proposals.kept = compiled->kept;
    propose(self->node, &context->target->gpu, &proposals);
    /* A tuning file may be stale or edited, so it only picks among what is proposed. */
    acl_cl_prefer(&proposals, 0, acl_cl_tuned(self->brief, context->device, self->node));
    for (size_t i = 0; i < proposals.list.count; i++)
        if (try_configuration(self, proposals.list.items[i], kernel))
            return true;
    return false;
}

/* A driver may allow a kernel far smaller work-groups than it does the device. So last of all come
 * the configurations of a device whose work-groups are that small. */
static bool prepare_any(search *self, const acl_target *target, acl_cl_building building,
                        acl_kernel *kernel)
{
    self->building = building;
    self->context.target = target;
    if (prepare_first(self, kernel))
        return true;
    acl_target *narrow = acl_duplicate(self->brief, target, 1, sizeof *target);
    narrow->gpu.max_work_group = ACL_CL_LEAST_GROUP;
    self->context.target = narrow;
    return target->gpu.max_work_group > ACL_CL_LEAST_GROUP && prepare_first(self, kernel);
}

static bool shapes_vary(const acl_node *node)
{
    bool vary = node->outputs.items[0]->shape_varies;
    for (size_t i = 0; i < node->inputs.count; i++)
        vary |= acl_node_value(node, i) && acl_node_value(node, i)->shape_varies;
    return vary && !acl_node_is_empty(node);
}

/* Builds the programs that a reshape may need, by preparing the node as one would. */
static void keep_spares(search *self, const acl_kernel *kernel)
{
    acl_arena *lasting = self->context.arena;
    acl_cl_compiled *compiled = (acl_cl_compiled *)kernel->state;
    compiled->shapes = hash_shapes(self->node);
    ACL_PUSH(lasting, compiled->kept, kernel->algorithm);
    if (!self->context.packing || !shapes_vary(self->node))
        return;
    acl_packing packed = *self->context.packing;
    packed.cache = NULL;
    self->context.packing = &packed;
    self->context.compiled = kernel;
    self->context.arena = self->brief;

    acl_kernel unused;
    try_form(self, kernel->algorithm, true, &unused);
    acl_cl_proposals spares = {self->brief};
    const acl_cl_algorithm *algorithm = algorithm_with(self->node, &self->strips);
    if (algorithm->propose_spares)
        algorithm->propose_spares(self->node, &self->context.target->gpu, kernel->algorithm,
                                  &spares);
    for (size_t i = 0; i < spares.list.count; i++)
        if (!is_given_up(self, spares.list.items[i]) &&
            try_form(self, spares.list.items[i], true, &unused))
            ACL_PUSH(lasting, compiled->kept, acl_format(lasting, "%s", spares.list.items[i]));
    self->context.packing = NULL;
}

/* A reshape builds a program only if nothing else will do, as for a node that was empty. */
static bool prepare(const acl_prepare_context *context, const acl_node *node, acl_kernel *kernel)
{
    acl_arena *brief = open_brief(context);
    const acl_cl_compiled *compiled = context->compiled ? context->compiled->state : NULL;
    search self = {*context, node, brief,
                   compiled ? compiled->strips : acl_cl_choose_strips(context, node)};
    acl_report *failures = self.context.report = acl_report_in(brief);
    const bool is_ready = (is_reshape(context) &&
                           prepare_any(&self, context->target, ACL_CL_BUILDS_NOTHING, kernel)) ||
                          prepare_any(&self, context->target, ACL_CL_BUILDS_AS_NEEDED, kernel);
    if (is_ready && !is_reshape(context))
        keep_spares(&self, kernel);

    if (is_ready && self.failed.count > 0)
        acl_report_recovery(context->report, "a kernel is passed over for the next best", failures);
    else if (self.failed.count > 0)
        acl_report_merge(context->report, failures);
    else if (!is_ready)
        acl_reject_at(context->report, ACL_DEVICE_ERROR, node, node->where,
                      "none of its kernels fits the limits of %s; pin it with `backend: cpu`",
                      context->target->gpu.name);
    close_brief(context, brief);
    return is_ready;
}

const acl_backend acl_backend_opencl = {
    .name = "opencl",
    .channels_last = true,
    .on_device = true,
    .refusal = refusal,
    .cost = cost,
    .prepare = prepare,
};
