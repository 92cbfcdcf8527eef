/* Sorting, and top_k. Work-groups sort runs of a line in local memory, and further launches merge
 * those. Each keeps only as many entries of a run as are wanted of the line. */

#include "backends/opencl/sort/sort.h"

#include <math.h>

#include "backends/opencl/common/arguments.h"
#include "ops/common/movement.h"
#include "ops/math/reduce.h"

/* As in sort.cl. */
enum { TILE = 1024, WAYS = 4, ENTRY_BYTES = 16 };

/* The `runs` of sort.cl. */
typedef struct runs {
    int64_t span, kept, count;
} runs;

static runs runs_of(int64_t span, int64_t extent, int64_t wanted)
{
    return (runs){span, ACL_MIN(span, wanted), acl_divide_up(extent, span)};
}

static int64_t entries_in(runs line, int64_t extent)
{
    const int64_t whole = line.count - 1;
    return whole * line.kept + ACL_MIN(line.kept, extent - whole * line.span);
}

static acl_cl_launch *add_launch(acl_cl_launch_plan *plan, const char *kernel)
{
    return acl_cl_add_launch(plan, "types sort", kernel, ACL_F32);
}

static void pass_runs(acl_cl_launch *launch, runs line, int64_t extent, int64_t line_stride)
{
    acl_cl_pass_divisor(launch, line.kept);
    acl_cl_pass_divisor(launch, line.count);
    acl_cl_pass_int(launch, line.span);
    acl_cl_pass_int(launch, extent);
    acl_cl_pass_int(launch, line_stride);
}

acl_cl_sorted acl_cl_sort(acl_cl_launch_plan *plan, acl_cl_buffer x, acl_type type, acl_lines lines,
                          int64_t wanted, bool largest_first)
{
    const int64_t line_count = acl_line_count(&lines);
    int64_t span = 1;
    while (span < ACL_MIN(lines.extent, TILE))
        span *= 2;
    runs line = runs_of(span, lines.extent, wanted);
    const int64_t stride = entries_in(line, lines.extent); /* no merge gives more */
    const uint64_t bytes = (uint64_t)(line_count * stride) * ENTRY_BYTES;
    acl_cl_buffer buffers[] = {acl_cl_scratch(plan, bytes),
                               acl_cl_scratch(plan, line.count > 1 ? bytes : 0)};

    acl_cl_launch *launch = add_launch(plan, "sort_runs");
    acl_cl_pass_buffer(launch, x);
    acl_cl_pass_int(launch, type);
    acl_cl_pass_divisor(launch, lines.inner);
    acl_cl_pass_int(launch, line_count * line.count);
    acl_cl_pass_int(launch, largest_first);
    acl_cl_pass_buffer(launch, buffers[0]);
    pass_runs(launch, line, lines.extent, stride);
    acl_cl_tile(launch, acl_cl_option(plan->configuration, "group", 1), 1,
                acl_divide_up(line_count * line.count, TILE / span), 1, 1);

    int full = 0;
    for (; line.count > 1; full = !full) {
        const runs merged = runs_of(ACL_MIN(line.span * WAYS, lines.extent), lines.extent, wanted);
        const int64_t items = line_count * line.count * line.kept;
        launch = add_launch(plan, "merge_runs");
        acl_cl_pass_buffer(launch, buffers[full]);
        acl_cl_pass_buffer(launch, buffers[!full]);
        acl_cl_pass_int(launch, items);
        acl_cl_pass_int(launch, merged.kept);
        pass_runs(launch, line, lines.extent, stride);
        acl_cl_spread(plan, launch, items, 1, 1);
        line = merged;
    }
    return (acl_cl_sorted){buffers[full], stride};
}

double acl_cl_sort_cost(acl_lines lines, const acl_gpu *gpu)
{
    enum { OPERATIONS_PER_ROUND = 40 }; /* of one element, at the rate of local memory */
    const double extent = fmax((double)lines.extent, 1), levels = log2(fmin(extent, TILE));
    const double rounds = levels * (levels + 1) / 2;
    const double merges = ceil(log2(fmax(extent / TILE, 1)) / log2(WAYS));
    return (1 + merges) * gpu->launch_seconds +
           (double)acl_line_count(&lines) * extent * rounds * OPERATIONS_PER_ROUND / gpu->flops;
}

static double top_k_cost(const acl_node *node, const acl_gpu *gpu)
{
    return acl_cl_sort_cost(((const acl_top_k_params *)node->params)->lines, gpu);
}

static void compose_top_k(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_top_k_params *params = node->params;
    const acl_type type = acl_node_input(node, 0)->type;
    const int64_t count = acl_desc_count(acl_node_output(node, ACL_TOP_K_VALUES));
    const acl_cl_sorted best =
        acl_cl_sort(plan, acl_cl_operand(node, 0), type, params->lines, params->k, params->largest);
    acl_cl_launch *launch = add_launch(plan, "take_best");
    acl_cl_pass_buffer(launch, acl_cl_operand(node, 0));
    acl_cl_pass_int(launch, acl_bits_type(type));
    acl_cl_pass_buffer(launch, best.entries);
    acl_cl_pass_int(launch, best.line_stride);
    acl_cl_pass_buffer(launch, acl_cl_result(node, ACL_TOP_K_VALUES));
    acl_cl_pass_buffer(launch, acl_cl_result(node, ACL_TOP_K_INDICES));
    acl_cl_pass_int(launch, count);
    acl_cl_pass_divisor(launch, params->lines.inner);
    acl_cl_pass_divisor(launch, params->k);
    acl_cl_pass_int(launch, params->lines.extent);
    acl_cl_spread(plan, launch, count, 1, 1);
}

ACL_CL_ALGORITHM_WITH_COST(top_k, NULL, NULL, compose_top_k, NULL, top_k_cost);
