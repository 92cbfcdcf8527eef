/* A chain of elementwise nodes of one shape, which runs block by block, so that what passes between
 * them stays in L1. Each member is its own kernel, given one block of its loop at a time. A slice
 * of a tensor from outside may be one too, as in a gated unit. */

#include <string.h>

#include "backends/cpu/fused/groups.h"
#include "backends/cpu/movement/cells.h"
#include "ops/common/strided.h"
#include "ops/registry.h"

/* Below LEAST_ELEMENTS, whole tensors stay in the cache anyway. */
enum { BLOCK_BYTES = 8192, LEAST_ELEMENTS = 32768, FEW_RUNS = 4 };

/* One that is contiguous is a view, and one of short runs is quicker whole. */
static bool is_slice_of_rows(const acl_node *node)
{
    enum { LEAST_RUN = 16 };
    const acl_strided_params *copy = node->params;
    return node->op == &acl_op_slice && !acl_is_quantised(acl_node_input(node, 0)) &&
           copy->rank > 1 && copy->strides[copy->rank - 1] == 1 &&
           copy->shape[copy->rank - 1] >= LEAST_RUN;
}

/* Whole runs go along the axis before theirs or, where that is short, along the one before that. */
static void copy_slice(const acl_cpu_call *call, acl_range elements)
{
    const acl_node *node = call->state;
    const acl_strided_params *copy = node->params;
    const int last = copy->rank - 1;
    const ptrdiff_t size = (ptrdiff_t)acl_type_size(acl_node_input(node, 0)->type);
    const size_t run = (size_t)copy->shape[last];
    const int axis = last > 1 && copy->shape[last - 1] < FEW_RUNS ? last - 2 : last - 1;
    const size_t layers = axis == last - 1 ? 1 : (size_t)copy->shape[last - 1],
                 group = layers * run;
    for (size_t at = elements.begin; at < elements.end;) {
        const int64_t from =
            copy->start + acl_strided_offset(copy->rank, copy->shape, copy->strides, (int64_t)at);
        const char *x = (const char *)call->data->inputs[0] + from * size;
        char *y = acl_cpu_at(call->data->outputs[0], at * (size_t)size);
        const size_t extent = (size_t)copy->shape[axis];
        const size_t groups =
            at % group ? 0 : ACL_MIN((elements.end - at) / group, extent - at / group % extent);
        const size_t part = groups ? 0 : ACL_MIN(run - at % run, elements.end - at);
        memcpy(y, x, part * (size_t)size);
        for (ptrdiff_t layer = 0; groups && layer < (ptrdiff_t)layers; layer++)
            acl_cpu_move_cells(y + layer * (ptrdiff_t)run * size, (ptrdiff_t)group * size,
                               x + layer * copy->strides[last - 1] * size,
                               (ptrdiff_t)copy->strides[axis] * size, run * (size_t)size, groups);
        at += part + groups * group;
    }
}

static bool may_be_member(const acl_node *node, const acl_node *first)
{
    const acl_value *result = node->outputs.items[0], *model = first->outputs.items[0];
    return (is_slice_of_rows(node) || acl_cpu_is_elementwise_loop(node)) && !node->domain &&
           result->varies == model->varies && acl_same_shape(&result->desc, &model->desc);
}

static bool is_among(const acl_node *node, const acl_node *const *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (members[i] == node)
            return true;
    return false;
}

/* The first node outside that reads a member's result, if all such may be fused. `is_closed` says
 * that only the last member's result is read outside. */
static const acl_node *next_reader(const acl_readers *readers, const acl_node *const *members,
                                   size_t count, bool *is_closed)
{
    const acl_node *next = NULL;
    bool may_grow = true;
    *is_closed = true;
    for (size_t i = 0; i < count; i++) {
        const acl_users *users = &readers->of[members[i]->outputs.items[0]->id];
        for (size_t k = 0; k < users->count; k++) {
            if (is_among(users->items[k], members, count))
                continue;
            const acl_node *reader = acl_fusable_reader(readers, members[i], k);
            *is_closed &= i + 1 == count;
            may_grow &= reader != NULL;
            next = reader && (!next || reader->id < next->id) ? reader : next;
        }
    }
    return may_grow ? next : NULL;
}

typedef struct chain_search {
    const acl_readers *readers;
    bool (*is_barred)(const void *context, const acl_node *node);
    const void *context;
    const acl_node **members;
    size_t count;
} chain_search;

/* Adds a node, after those of its producers that serve it alone. `waiting` nodes need room too. */
static bool add_member(chain_search *self, const acl_node *first, const acl_node *node,
                       size_t waiting)
{
    if (self->count + waiting >= ACL_MOST_MEMBERS || !may_be_member(node, first) ||
        self->is_barred(self->context, node))
        return false;
    const bool is_slice = node->op == &acl_op_slice;
    if (is_slice && is_among(acl_node_value(node, 0)->producer, self->members, self->count))
        return false;
    for (size_t i = 0; i < node->inputs.count && node != first && !is_slice; i++) {
        const acl_value *operand = acl_node_value(node, i);
        const acl_node *source = operand ? operand->producer : NULL;
        if (source && source->op != &acl_op_fused_group && source->id > first->id &&
            !self->readers->is_taken[source->id] && self->readers->of[operand->id].count == 1 &&
            acl_fusable_reader(self->readers, source, 0) &&
            !is_among(source, self->members, self->count))
            add_member(self, first, source, waiting + 1);
    }
    self->members[self->count++] = node;
    return true;
}

size_t acl_find_chain(const acl_node *first, const acl_readers *readers, const acl_node **members,
                      bool (*is_barred)(const void *context, const acl_node *node),
                      const void *context)
{
    if (acl_desc_count(acl_node_output(first, 0)) < LEAST_ELEMENTS)
        return 0;
    chain_search self = {readers, is_barred, context, members};
    size_t longest = 0;
    for (const acl_node *next = first; next && add_member(&self, first, next, 0);) {
        bool is_closed;
        next = next_reader(readers, members, self.count, &is_closed);
        longest = is_closed ? self.count : longest;
    }
    return longest;
}

bool acl_is_chain(const acl_fused_group *group)
{
    return group->members[group->count - 1]->op->flags & ACL_OP_ELEMENTWISE;
}

/* A slice reads other places than the block that is written. */
bool acl_chain_works_in_place(const acl_fused_group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (!(group->members[i]->op->flags & ACL_OP_ELEMENTWISE))
            return false;
    return true;
}

bool acl_can_run_chain(const acl_fused_group *group)
{
    bool can = true;
    for (size_t i = 0; i < group->count; i++)
        can &= may_be_member(group->members[i], group->members[0]);
    return can;
}

typedef struct link {
    const acl_cpu_loop *loop;
    size_t first_operand, operands;
    int sources[ACL_BROADCAST_OPERANDS]; /* the member that gives each operand, or -1 */
    size_t size, block_at; /* of its result's elements, and their place in the scratch */
} link;

typedef struct chain_plan {
    size_t count, elements, block;
    link links[ACL_MOST_MEMBERS];
} chain_plan;

/* Where a whole tensor would start, whose elements from `begin` on are in the scratch. */
static void *as_whole(const acl_cpu_call *call, const link *member, size_t begin)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is outside the scratch. */
    return (void *)((uintptr_t)call->scratch + member->block_at - begin * member->size);
}

static void run_blocks(const acl_cpu_call *call, acl_range blocks)
{
    const chain_plan *plan = call->state;
    for (size_t block = blocks.begin; block < blocks.end; block++) {
        const acl_range elements = {block * plan->block,
                                    ACL_MIN((block + 1) * plan->block, plan->elements)};
        void *results[ACL_MOST_MEMBERS];
        for (size_t i = 0; i < plan->count; i++) {
            const link *member = &plan->links[i];
            const void *operands[ACL_BROADCAST_OPERANDS] = {0};
            for (size_t k = 0; k < member->operands; k++)
                operands[k] = member->sources[k] >= 0
                                  ? results[member->sources[k]]
                                  : call->data->inputs[member->first_operand + k];
            results[i] = i + 1 < plan->count ? as_whole(call, member, elements.begin)
                                             : call->data->outputs[0];
            const acl_data data = {operands, &results[i]};
            member->loop->task(&(acl_cpu_call){member->loop->state, &data}, elements);
        }
    }
}

acl_kernel acl_cpu_chain(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                         const acl_node *node)
{
    const acl_fused_group *group = node->params;
    chain_plan *plan = ACL_NEW(context->arena, chain_plan);
    *plan = (chain_plan){group->count, (size_t)acl_desc_count(acl_node_output(node, 0))};
    plan->block = BLOCK_BYTES;
    for (size_t i = 0; i < group->count; i++)
        plan->block = ACL_MIN(
            plan->block, BLOCK_BYTES / acl_type_size(acl_node_output(group->members[i], 0)->type));
    acl_cpu_loop loop = {run_blocks, plan, acl_pieces(plan->elements, plan->block)};
    for (size_t i = 0; i < group->count; i++) {
        const acl_node *member = group->members[i];
        link *own = &plan->links[i];
        const acl_cpu_loop slicing = {copy_slice, member, plan->elements, ACL_LIGHT_WORK};
        *own = (link){member->op == &acl_op_slice
                          ? acl_duplicate(context->arena, &slicing, 1, sizeof slicing)
                          : acl_cpu_algorithm_of(member)(context, kernels, member).state,
                      group->first_operands[i], member->inputs.count,
                      .size = acl_type_size(acl_node_output(member, 0)->type)};
        own->block_at = acl_cpu_reserve(&loop.thread_bytes, plan->block, own->size);
        loop.work_each += (double)plan->block * own->loop->work_each;
        for (size_t k = 0; k < own->operands; k++) {
            own->sources[k] = -1;
            for (size_t earlier = 0; earlier < i; earlier++)
                if (acl_node_value(member, k) == group->members[earlier]->outputs.items[0])
                    own->sources[k] = (int)earlier;
        }
    }
    return acl_cpu_loop_kernel(context, "elementwise chain", loop);
}
