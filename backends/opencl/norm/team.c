/* Chooses how many items share a line. */

#include "backends/opencl/norm/team.h"

#include "ops/math/reduce.h"

enum {
    LARGEST_GROUP = 256,   /* as in kernels/team.cl */
    ITEMS_PER_UNIT = 1024, /* enough to hide the latency of memory */
    WHOLE_READ = 32,       /* items whose neighbouring loads merge into one */
    LEAST_COLUMNS = 8,     /* in a group: 32 bytes, the least that memory delivers */
    LONG_SHARE = 128,      /* elements to an item, past which a sum in f32 starts to drift */
    MOST_PARTS = 1024,
};

static int64_t count_of(const acl_cl_walk *walk)
{
    int64_t count = 1;
    for (int axis = 0; axis < walk->rank; axis++)
        count *= walk->shape[axis];
    return count;
}

static bool are_columns(const acl_cl_lines *lines)
{
    return lines->starts.strides[lines->starts.rank - 1] == 1;
}

acl_cl_lines acl_cl_lines_of(const acl_lines *lines)
{
    return (acl_cl_lines){
        acl_cl_walk_of(2, (const int64_t[]){lines->outer, lines->inner},
                       (const int64_t[]){lines->extent * lines->inner, 1}),
        acl_cl_walk_of(1, &lines->extent, &lines->inner),
    };
}

acl_cl_lines acl_cl_reduced_lines(const acl_reduce_params *params)
{
    const acl_reduce_axes *kept = &params->kept, *reduced = &params->reduced;
    return (acl_cl_lines){acl_cl_walk_of(kept->rank, kept->shape, kept->strides),
                          acl_cl_walk_of(reduced->rank, reduced->shape, reduced->strides)};
}

static int64_t items_to_fill(const acl_gpu *gpu)
{
    return (int64_t)gpu->compute_units * (gpu->is_cpu ? 1 : ITEMS_PER_UNIT);
}

static int64_t lanes_for(const acl_gpu *gpu, const acl_cl_lines *lines, int64_t group)
{
    const int64_t count = count_of(&lines->starts), extent = count_of(&lines->along);
    const bool by_columns = are_columns(lines);
    const int64_t least = by_columns || !gpu->local_is_fast ? 1 : WHOLE_READ;
    const int64_t most = by_columns ? group / ACL_MIN(count, LEAST_COLUMNS) : group;
    int64_t lanes = 1;
    while (lanes * 2 <= most && lanes * 4 <= extent &&
           (lanes < least || count * lanes < items_to_fill(gpu) || extent > lanes * LONG_SHARE))
        lanes *= 2;
    return lanes;
}

/* A second launch pays only where the items' shares are long. */
static int64_t parts_for(const acl_gpu *gpu, const acl_cl_lines *lines, int64_t lanes)
{
    const int64_t share = count_of(&lines->along) / lanes;
    if (share <= LONG_SHARE)
        return 1;
    const int64_t to_fill = items_to_fill(gpu) / (count_of(&lines->starts) * lanes);
    return ACL_MIN(ACL_MAX(ACL_MIN(to_fill, share / 8), share / LONG_SHARE), MOST_PARTS);
}

void acl_cl_propose_teams(acl_cl_proposals *proposals, const acl_gpu *gpu,
                          const acl_cl_lines *lines, bool may_be_cut)
{
    const int64_t largest = (int64_t)ACL_MIN(gpu->max_work_group, gpu->max_work_items[0]);
    const int64_t smallest = largest < 16 ? 1 : 16;
    if (count_of(&lines->starts) == 0) {
        acl_cl_propose(proposals, "teams group=1 lanes=1 parts=1");
        return;
    }
    for (int64_t group = LARGEST_GROUP; group >= smallest; group /= 4) {
        const int64_t best = lanes_for(gpu, lines, group);
        const int64_t choices[] = {best, best / 2, best * 2};
        for (size_t i = 0; i < ACL_COUNT(choices) && group <= largest; i++)
            if (choices[i] >= 1 && choices[i] <= group)
                acl_cl_propose(proposals, "teams group=%d lanes=%d parts=%d", (int)group,
                               (int)choices[i],
                               may_be_cut ? (int)parts_for(gpu, lines, choices[i]) : 1);
    }
}

void acl_cl_propose_arg_max(const acl_node *node, const acl_gpu *gpu, acl_cl_proposals *proposals)
{
    const acl_arg_max_params *params = node->params;
    const acl_cl_lines lines = acl_cl_lines_of(&params->lines);
    acl_cl_propose_teams(proposals, gpu, &lines, false);
}

void acl_cl_spread_teams(acl_cl_launch *launch, const char *configuration,
                         const acl_cl_lines *lines)
{
    const int group = acl_cl_option(configuration, "group", 1);
    const int lanes = acl_cl_option(configuration, "lanes", 1);
    const int parts = acl_cl_option(configuration, "parts", 1);
    const int64_t count = count_of(&lines->starts);
    acl_cl_pass_walk(launch, lines->starts);
    acl_cl_pass_int(launch, count);
    acl_cl_pass_walk(launch, lines->along);
    acl_cl_pass_int(launch, count_of(&lines->along));
    acl_cl_pass_int(launch, lanes);
    acl_cl_pass_int(launch, are_columns(lines));
    acl_cl_tile(launch,
                (const size_t[]){(size_t)acl_divide_up(count, group / lanes), (size_t)parts, 1},
                (const size_t[]){(size_t)group, 1, 1});
}
