/* Attention: for a few queries, a work-group to each; for more, in tiles where local memory is
 * fast, and otherwise with a work-item to each. */

#include "ops/nn/attention.h"

#include "backends/opencl/runtime/launch_plan.h"

/* As in the kernels. */
enum { LANES = 16, SIDE = 64, PLAIN_SPAN = 32, DECODE_FOURS = 32 };

enum { MOST_DECODED_QUERIES = 4, MOST_SPLITS = 32 };

#define UNTILED_SOURCES "attention attention_plain attention_decode"

/* These three are as in attention.cl. */
enum { NO_MASK, MASK_OF_NUMBERS, MASK_OF_BOOLS };

typedef struct head_layout {
    int32_t start, batch_stride, head_stride, token_stride;
} head_layout;

typedef struct problem {
    head_layout query, key, value, mask, result;
    int32_t heads, sharing, queries, keys, size, value_size;
    int32_t mask_kind, mask_key_stride, causal, behind, ahead, aligns_ends, lengths_are_long;
    int32_t safe_softmax, in_fours;
    float scale, softcap;
} problem;

/* A work-group is `height` work-items high, and each work-item has `rows` queries. The largest
 * comes first. */
static const struct tiling {
    int height, rows;
} tilings[] = {{8, 4}, {16, 2}, {16, 1}, {8, 2}, {4, 4}};

static const char *refusal(const acl_node *node)
{
    const acl_attention_params *params = node->params;
    const acl_desc *mask = acl_node_input(node, ACL_ATTENTION_MASK);
    if (params->keys == 0 || params->size == 0)
        return "it needs keys that are not empty";
    const bool has_bools = mask && mask->type == ACL_BOOL;
    return acl_cl_unless_floats(node, has_bools ? ACL_ATTENTION_MASK : ACL_ATTENTION_LENGTHS);
}

static bool fits(struct tiling tiling, const acl_gpu *gpu)
{
    const size_t queries = (size_t)tiling.height * (size_t)tiling.rows;
    const size_t floats = (2 * queries + SIDE) * (SIDE + 4) + queries * LANES;
    return (size_t)tiling.height * LANES <= gpu->max_work_group &&
           floats * sizeof(float) <= gpu->local_bytes;
}

/* Tall tiles read the keys fewer times, but may leave compute units without a work-group. */
static bool suits(struct tiling tiling, const acl_attention_params *params, const acl_gpu *gpu)
{
    const int64_t queries = (int64_t)tiling.height * tiling.rows;
    const int64_t groups = params->batch * params->heads * acl_divide_up(params->queries, queries);
    return queries <= 16 || (params->queries > 16 && groups >= 2 * (int64_t)gpu->compute_units);
}

static void propose_tiling(struct tiling tiling, acl_cl_proposals *proposals)
{
    acl_cl_propose(proposals, "tiled height=%d rows=%d", tiling.height, tiling.rows);
}

static void propose_tilings(const acl_node *node, const acl_gpu *gpu, bool suitable,
                            acl_cl_proposals *proposals)
{
    for (size_t i = 0; i < ACL_COUNT(tilings); i++)
        if (fits(tilings[i], gpu) && suits(tilings[i], node->params, gpu) == suitable)
            propose_tiling(tilings[i], proposals);
}

static void propose(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    if (((const acl_attention_params *)node->params)->queries <= MOST_DECODED_QUERIES &&
        gpu->max_work_group >= LANES) {
        acl_cl_propose_groups(proposals, gpu, "decode");
        acl_cl_prefer(proposals, 0, gpu->local_is_fast ? "decode group=256" : NULL);
    }
    if (!gpu->local_is_fast)
        acl_cl_propose_groups(proposals, gpu, "plain");
    propose_tilings(node, gpu, true, proposals);
    propose_tilings(node, gpu, false, proposals);
    if (gpu->local_is_fast)
        acl_cl_propose_groups(proposals, gpu, "plain");
}

/* For many queries, and for few. */
static void propose_spares(const acl_node *node, const acl_gpu *gpu, const char *compiled,
                           acl_cl_proposals *proposals)
{
    (void)node;
    const bool is_tiled = acl_cl_is_named(compiled, "tiled");
    for (size_t i = 0; i <= 2 && (is_tiled || gpu->local_is_fast); i += 2)
        if (fits(tilings[i], gpu))
            propose_tiling(tilings[i], proposals);
    if (is_tiled)
        acl_cl_propose(proposals, "decode group=%d", LANES);
}

static head_layout narrowed(acl_head_layout layout)
{
    return (head_layout){(int32_t)layout.start, (int32_t)layout.batch_stride,
                         (int32_t)layout.head_stride, (int32_t)layout.token_stride};
}

/* No tensor has so many tokens, so a longer reach sees the same ones. */
static int32_t bounded_reach(int64_t tokens)
{
    return (int32_t)ACL_MAX(ACL_MIN(tokens, INT32_MAX / 2), -(INT32_MAX / 2));
}

static problem problem_of(const acl_node *node)
{
    const acl_attention_params *params = node->params;
    const acl_desc *mask = acl_node_input(node, ACL_ATTENTION_MASK);
    const int mask_kind = mask && mask->type == ACL_BOOL ? MASK_OF_BOOLS : MASK_OF_NUMBERS;
    const acl_desc *lengths = acl_node_input(node, ACL_ATTENTION_LENGTHS);
    const int64_t ahead = params->offset + 1, window = ACL_MIN(params->window, INT64_MAX / 2);
    return (problem){
        .query = narrowed(params->query),
        .key = narrowed(params->key),
        .value = narrowed(params->value),
        .mask = narrowed(params->mask),
        .result = narrowed(params->result),
        .heads = (int32_t)params->heads,
        .sharing = (int32_t)params->sharing,
        .queries = (int32_t)params->queries,
        .keys = (int32_t)params->keys,
        .size = (int32_t)params->size,
        .value_size = (int32_t)params->value_size,
        .mask_kind = mask ? mask_kind : NO_MASK,
        .mask_key_stride = (int32_t)params->mask_key_stride,
        .causal = params->causal,
        .behind = bounded_reach(window ? ahead - window : INT32_MIN),
        .ahead = bounded_reach(ahead),
        .aligns_ends = params->aligns_ends,
        .lengths_are_long = lengths && lengths->type == ACL_I64,
        .safe_softmax = params->safe_softmax && mask,
        .in_fours = params->size % 4 == 0 && params->value_size % 4 == 0,
        .scale = (float)params->scale,
        .softcap = (float)params->softcap,
    };
}

static acl_cl_launch *add_launch(acl_cl_launch_plan *plan, const char *sources, const char *kernel)
{
    const acl_node *node = plan->node;
    const acl_attention_params *params = node->params;
    const problem whole = problem_of(node);
    acl_cl_launch *launch =
        acl_cl_add_launch(plan, sources, kernel, acl_node_output(node, 0)->type);
    acl_cl_pass_buffer(launch, acl_cl_operand(node, params->query.operand));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, params->key.operand));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, params->value.operand));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_ATTENTION_MASK));
    acl_cl_pass_buffer(launch, acl_cl_operand(node, ACL_ATTENTION_LENGTHS));
    acl_cl_pass_buffer(launch, acl_cl_result(node, 0));
    acl_cl_pass_bytes(launch, &whole, sizeof whole);
    return launch;
}

/* The keys are split among work-groups while compute units would be idle, if they are enough to pay
 * for a second launch. */
static void compose_decoding(acl_cl_launch_plan *plan, const acl_attention_params *params)
{
    const int64_t group = acl_cl_option(plan->configuration, "group", LANES);
    const int64_t heads = params->batch * params->heads;
    const int64_t fours = acl_divide_up(params->value_size, 4);
    const int64_t parts = acl_divide_up(fours, DECODE_FOURS);
    const int64_t groups = heads * params->queries * parts;
    const int64_t seen =
        params->causal && params->window ? ACL_MIN(params->window, params->keys) : params->keys;
    const int64_t rounds = acl_divide_up(seen, group);
    const int64_t wanted = acl_divide_up(4 * (int64_t)ACL_MAX(plan->gpu->compute_units, 1), groups);
    const int64_t splits = rounds > 2 ? ACL_MIN(ACL_MIN(rounds, wanted), MOST_SPLITS) : 1;
    const acl_cl_buffer partials =
        splits > 1 ? acl_cl_scratch(plan, (uint64_t)(groups * splits) * (DECODE_FOURS + 1) *
                                              sizeof(float[4]))
                   : (acl_cl_buffer){ACL_CL_ABSENT};
    acl_cl_launch *launch = add_launch(plan, UNTILED_SOURCES, "attend_to_split");
    acl_cl_pass_buffer(launch, partials);
    acl_cl_pass_int(launch, splits);
    acl_cl_tile(launch, group, 1, params->queries * splits, parts, heads);
    if (splits == 1)
        return;
    launch = add_launch(plan, UNTILED_SOURCES, "merge_splits");
    acl_cl_pass_buffer(launch, partials);
    acl_cl_pass_int(launch, splits);
    acl_cl_pass_int(launch, heads);
    acl_cl_spread(plan, launch, fours, params->queries, heads);
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_attention_params *params = node->params;
    const int64_t heads = params->batch * params->heads;
    if (acl_cl_is_named(plan->configuration, "decode")) {
        compose_decoding(plan, params);
        return;
    }
    if (acl_cl_is_named(plan->configuration, "plain")) {
        acl_cl_launch *launch = add_launch(plan, UNTILED_SOURCES, "attend_plainly");
        acl_cl_pass_int(launch, heads);
        acl_cl_spread(plan, launch, params->queries, acl_divide_up(params->value_size, PLAIN_SPAN),
                      heads);
        return;
    }
    const int64_t height = acl_cl_option(plan->configuration, "height", 1);
    const int64_t rows = acl_cl_option(plan->configuration, "rows", 1);
    acl_cl_launch *launch = add_launch(plan, "attention attention_tiled", "attend_in_tiles");
    acl_cl_define(launch, "HEIGHT", height);
    acl_cl_define(launch, "ROWS", rows);
    acl_cl_tile(launch, LANES, height, acl_divide_up(params->queries, height * rows),
                acl_divide_up(params->value_size, SIDE), heads);
}

ACL_CL_ALGORITHM_WITH_SPARES(attention, refusal, propose, compose, propose_spares);
