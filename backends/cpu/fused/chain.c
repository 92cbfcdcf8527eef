/* A chain of elementwise nodes of one shape, which runs block by block, so that what passes between
 * them stays in L1. Each member is its own kernel, given one block of its loop at a time. */

#include "backends/cpu/fused/groups.h"

/* Below LEAST_ELEMENTS, whole tensors stay in the cache anyway. */
enum { BLOCK = 2048, LEAST_ELEMENTS = 32768 };

static bool may_be_member(const acl_node *node, const acl_node *first)
{
    const acl_value *result = node->outputs.items[0], *model = first->outputs.items[0];
    return acl_cpu_is_elementwise_loop(node) && !node->domain && result->varies == model->varies &&
           acl_same_shape(&result->desc, &model->desc);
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

size_t acl_find_chain(const acl_node *first, const acl_readers *readers, const acl_node **members,
                      bool (*is_barred)(const void *context, const acl_node *node),
                      const void *context)
{
    if (acl_desc_count(acl_node_output(first, 0)) < LEAST_ELEMENTS)
        return 0;
    size_t count = 0, longest = 0;
    for (const acl_node *next = first; next && count < ACL_MOST_MEMBERS &&
                                       may_be_member(next, first) && !is_barred(context, next);) {
        members[count++] = next;
        bool is_closed;
        next = next_reader(readers, members, count, &is_closed);
        longest = is_closed ? count : longest;
    }
    return longest;
}

bool acl_is_chain(const acl_fused_group *group)
{
    return group->members[1]->op->flags & group->members[0]->op->flags & ACL_OP_ELEMENTWISE;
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
    size_t count, elements;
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
        const acl_range elements = {block * BLOCK, ACL_MIN((block + 1) * BLOCK, plan->elements)};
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
    acl_cpu_loop loop = {run_blocks, plan, acl_pieces(plan->elements, BLOCK)};
    for (size_t i = 0; i < group->count; i++) {
        const acl_node *member = group->members[i];
        link *own = &plan->links[i];
        *own = (link){acl_cpu_algorithm_of(member)(context, kernels, member).state,
                      group->first_operands[i], member->inputs.count,
                      .size = acl_type_size(acl_node_output(member, 0)->type)};
        own->block_at = acl_cpu_reserve(&loop.thread_bytes, BLOCK, own->size);
        loop.work_each += BLOCK * own->loop->work_each;
        for (size_t k = 0; k < own->operands; k++) {
            own->sources[k] = -1;
            for (size_t earlier = 0; earlier < i; earlier++)
                if (acl_node_value(member, k) == group->members[earlier]->outputs.items[0])
                    own->sources[k] = (int)earlier;
        }
    }
    return acl_cpu_loop_kernel(context, "elementwise chain", loop);
}
