/* Has each step's back end prepare it, which packs its weights, in the order that needs the least
 * memory. A lazy constant is made only if the weight cache lacks what is packed from it: just
 * before that, and it is dropped just after. */

#include "runtime/program.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/file.h"
#include "base/os/pages.h"
#include "formats/tensors/stored.h"
#include "graph/check.h"
#include "passes/lazy_constant.h"
#include "passes/lower/lower.h"

/* ---- Constants ------------------------------------------------------------------------------- */

/* Where a lazy constant is written. */
typedef struct stage {
    acl_arena *arena;
    void *data;
    uint64_t bytes;
} stage;

typedef struct usage {
    size_t readers; /* operands and outputs, less those that have been packed */
    bool is_kept;
    stage stage;
} usage;

/* The constants of a plan while it is prepared. Each is in memory only while a step needs it. */
typedef struct constant_store {
    const acl_graph *graph;
    acl_arena *kept;
    acl_pool *pool;
    usage *usages; /* by the id of a value */
    stage spare;   /* its pages have been faulted in, which is most of the cost of a stage */
} constant_store;

/* Frees what no node reads. `kept` is where the constants go that runs read as they are. */
static constant_store open_constants(const acl_plan *plan, acl_arena *kept, acl_pool *pool)
{
    const acl_graph *graph = plan->graph;
    usage *usages = ACL_NEW_ARRAY(graph->arena, usage, graph->values.count);
    const size_t *uses = plan->uses;
    for (size_t i = 0; i < graph->values.count; i++) {
        usages[i].readers = uses[i];
        if (uses[i] == 0)
            acl_release_constant(graph->values.items[i]);
        else if (acl_value_is_constant(graph->values.items[i]))
            acl_constant_key(graph->values.items[i]);
    }
    return (constant_store){graph, kept, pool, usages};
}

static uint64_t bytes_of(const acl_value *value)
{
    return (uint64_t)acl_desc_bytes(&value->desc);
}

static void set_spare(constant_store *self, stage spare)
{
    acl_arena_destroy(self->spare.arena);
    self->spare = spare;
}

static stage take_stage(constant_store *self, uint64_t bytes)
{
    stage taken = self->spare;
    if (bytes <= taken.bytes && bytes > taken.bytes / 3) {
        self->spare = (stage){0};
        return taken;
    }
    set_spare(self, (stage){0});
    taken = (stage){acl_arena_child(self->graph->arena), NULL, bytes};
    taken.data = acl_allocate_buffer(taken.arena, bytes);
    return taken;
}

static const void *fetch(void *store, acl_value *value)
{
    constant_store *self = store;
    if (!value->data)
        value->data = acl_stored_resident(value->lazy);
    if (value->data || !value->lazy)
        return value->data;
    const stage taken = self->usages[value->id].stage = take_stage(self, bytes_of(value));
    acl_materialise(value, self->pool, taken.data);
    value->data = taken.data;
    return value->data;
}

static void release(constant_store *self, acl_value *value)
{
    const stage used = self->usages[value->id].stage;
    if (used.arena) {
        set_spare(self, used);
        value->data = NULL;
    }
    acl_release_constant(value);
}

/* Runs find small constants together, and aligned as the vector kernels like them. */
static void keep_if_small(constant_store *self, acl_value *value)
{
    enum { SMALL_BYTES = 64 * 1024 };
    usage *use = &self->usages[value->id];
    if (use->is_kept || bytes_of(value) == 0 || bytes_of(value) >= SMALL_BYTES)
        return;
    void *copy = acl_allocate_buffer(self->kept, bytes_of(value));
    value->data = memcpy(copy, value->data, (size_t)bytes_of(value));
    use->is_kept = true;
}

/* A reshape reads a scalar again, and checks constant indices again. */
static bool is_taken_in(const acl_node *step, size_t operand, const acl_kernel *kernel)
{
    return operand < sizeof(unsigned) * CHAR_BIT && (kernel->packed_operands >> operand & 1) &&
           acl_desc_count(acl_node_input(step, operand)) > 1 &&
           !(step->domain && step->domain->operand == operand);
}

/* Frees those that the kernel has packed, unless something else reads them. */
static void retire_constants(constant_store *self, const acl_node *step, const acl_kernel *kernel)
{
    for (size_t i = 0; i < step->inputs.count; i++) {
        acl_value *value = acl_node_value(step, i);
        if (!value || !acl_value_is_constant(value))
            continue;
        if (!is_taken_in(step, i, kernel) && fetch(self, value))
            keep_if_small(self, value);
        else if (--self->usages[value->id].readers == 0)
            release(self, value);
    }
}

/* A tensor that runs read as the file has it, such as a table of embeddings, goes to the model, so
 * that all its executors share one copy. */
static void keep_stage(const acl_value *value, stage used)
{
    if (!used.arena)
        return;
    acl_pages_discard((char *)used.data + bytes_of(value), (size_t)(used.bytes - bytes_of(value)));
    acl_stored_offer(value->lazy, used.arena, used.data);
}

/* Gives data to all that runs will read. Returns the size of those that are not in `kept`. */
static uint64_t close_constants(constant_store *self)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < self->graph->values.count; i++) {
        acl_value *value = self->graph->values.items[i];
        if (!acl_value_is_constant(value) || self->usages[i].readers == 0)
            continue;
        fetch(self, value);
        keep_stage(value, self->usages[i].stage);
        bytes += self->usages[i].is_kept ? 0 : bytes_of(value);
    }
    set_spare(self, (stage){0});
    return bytes;
}

/* ---- Steps ----------------------------------------------------------------------------------- */

/* Steps with fewer bytes of weights keep their order, which is roughly that of the file. */
enum { LEAST_SORTED_BYTES = 256 * 1024 };

typedef struct turn {
    size_t step;
    int64_t urgency;
} turn;

static int64_t urgency_of(const acl_node *step)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < step->inputs.count; i++)
        if (acl_node_value(step, i) && acl_value_is_constant(acl_node_value(step, i)))
            bytes = ACL_MAX(bytes, acl_desc_bytes(acl_node_input(step, i)));
    return step->backend->on_device ? INT64_MAX : ACL_MAX(bytes, LEAST_SORTED_BYTES);
}

static int compare_turns(const void *a, const void *b)
{
    const turn *first = a, *second = b;
    if (first->urgency != second->urgency)
        return first->urgency > second->urgency ? -1 : 1;
    return (first->step > second->step) - (first->step < second->step);
}

/* A layer's weights are held twice while it is packed. So the largest go first, when the least else
 * is in memory; and before them the device's, which leave nothing behind. */
static const turn *order_steps(const acl_plan *plan)
{
    turn *turns = ACL_NEW_ARRAY(plan->arena, turn, plan->steps.count);
    for (size_t i = 0; i < plan->steps.count; i++)
        turns[i] = (turn){i, urgency_of(plan->steps.items[i])};
    qsort(turns, plan->steps.count, sizeof *turns, compare_turns);
    return turns;
}

void acl_count_scratch(const acl_memory *memory, const acl_node *step, acl_kernels *kernels)
{
    const size_t bytes = kernels->of[step->id].scratch_bytes;
    if (step->backend->on_device) {
        kernels->device_scratch_bytes = ACL_MAX(kernels->device_scratch_bytes, bytes);
        return;
    }
    const size_t within = (size_t)(memory->host_bytes - acl_scratch_offset(memory, step, bytes));
    if (bytes > within)
        kernels->host_scratch_bytes = ACL_MAX(kernels->host_scratch_bytes, bytes - within);
}

bool acl_prepare_step(const acl_prepare_context *context, const acl_memory *memory,
                      const acl_node *step, acl_kernels *kernels)
{
    acl_kernel *kernel = &kernels->of[step->id];
    acl_packing_set_source(context->packing, step);
    if (step->op == &acl_op_transfer)
        kernel->algorithm = step->outputs.items[0]->on_device ? "upload" : "download";
    else if (step->op->flags & ACL_OP_CUSTOM) /* each runner makes an instance of its own */
        kernel->algorithm = "custom";
    else if (!step->backend->prepare(context, step, kernel))
        return false;
    acl_count_scratch(memory, step, kernels);
    return true;
}

static uint64_t constant_bytes(const acl_plan *plan)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < plan->graph->values.count; i++)
        if (plan->uses[i] > 0 && acl_value_is_constant(plan->graph->values.items[i]))
            bytes += bytes_of(plan->graph->values.items[i]);
    return bytes;
}

static bool searches_its_inputs(const acl_graph *checked)
{
    bool reads = false, searches = false;
    for (size_t i = 0; i < checked->inputs.count; i++)
        reads |= checked->inputs.items[i].value->is_evaluated;
    for (size_t i = 0; reads && i < checked->nodes.count; i++) {
        const acl_node *node = checked->nodes.items[i];
        searches |= node->op->flags & ACL_OP_SIZED_BY_DATA && node->outputs.items[0]->is_evaluated;
    }
    return searches;
}

const acl_program *acl_program_prepare(acl_plan *plan, acl_weight_cache *cache, acl_pool *pool,
                                       acl_device *device, acl_report *report)
{
    const size_t count = plan->graph->nodes.count;
    acl_program *program = ACL_NEW(plan->arena, acl_program);
    *program = (acl_program){plan,
                             {ACL_NEW_ARRAY(plan->arena, acl_kernel, count)},
                             ACL_NEW_ARRAY(plan->arena, acl_weight_entries, count),
                             .searches = searches_its_inputs(plan->checked)};

    acl_arena *kept = acl_arena_child(plan->arena);
    constant_store constants = open_constants(plan, kept, pool);
    /* Packing pads weights, and may transform them. What is never touched costs nothing. */
    acl_packing packing = acl_packing_open(cache, plan->arena, constant_bytes(plan) * 2);
    packing.fetch = fetch;
    packing.store = &constants;
    const acl_prepare_context context = {kept, &plan->target, pool, report, device, &packing};
    const turn *turns = order_steps(plan);
    for (size_t i = 0; i < plan->steps.count; i++) {
        const acl_node *step = plan->steps.items[turns[i].step];
        packing.entries = (acl_weight_entries){0};
        if (!acl_prepare_step(&context, &plan->memory, step, &program->kernels))
            return NULL;
        program->entries[step->id] = packing.entries;
        retire_constants(&constants, step, &program->kernels.of[step->id]);
    }
    /* At other shapes these will be steps, whose programs a reshape must find built. */
    for (size_t i = 0; device && i < count; i++) {
        const acl_node *node = plan->graph->nodes.items[i];
        if (!node->is_aliased || !node->backend || !node->backend->on_device ||
            !node->outputs.items[0]->shape_varies || acl_node_is_empty(node))
            continue;
        packing.entries = (acl_weight_entries){0};
        if (!acl_prepare_step(&context, &plan->memory, node, &program->kernels))
            return NULL;
        program->entries[node->id] = packing.entries;
    }
    program->weight_bytes = close_constants(&constants) + acl_arena_bytes(kept) + packing.bytes;
    program->reused_bytes = packing.reused_bytes;
    acl_packing_close(&packing);
    /* What was read from a file that has changed must reach no other program. */
    if (!acl_files_are_unchanged(plan->graph->files_arena, report))
        return NULL;
    for (size_t i = 0; i < count; i++)
        acl_weight_cache_publish(cache, program->entries[i]);
    return program;
}
