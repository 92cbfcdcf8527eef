/* cumsum, cumprod and log_cumsum_exp. Lines are cut into parts, whose totals are scanned in the
 * same way and then give each part its start. So rounding grows with the logarithm of the length.
 */

#include <math.h>

#include "backends/opencl/common/arguments.h"
#include "ops/math/reduce.h"

enum { PART = 32 };

_Static_assert(ACL_SCAN_LOG_SUM_EXP == 2, "scan.cl lists the kinds");

static const acl_cl_buffer absent = {ACL_CL_ABSENT};

/* Without `y`, it finds the parts' totals. */
static void add_pass(acl_cl_launch_plan *plan, const acl_scan_params *scan, int64_t part,
                     acl_cl_buffer x, acl_cl_buffer starts, acl_cl_buffer y, acl_cl_buffer totals)
{
    const acl_type type = acl_node_input(plan->node, 0)->type;
    const int64_t parts = acl_divide_up(scan->lines.extent, part);
    const int64_t count = acl_line_count(&scan->lines) * parts;
    acl_cl_launch *launch = acl_cl_add_number_launch(plan, "types number scan", "scan", type);
    acl_cl_pass_buffer(launch, x);
    acl_cl_pass_buffer(launch, starts);
    acl_cl_pass_buffer(launch, y);
    acl_cl_pass_buffer(launch, totals);
    acl_cl_pass_int(launch, x.kind == ACL_CL_SCRATCH);
    acl_cl_pass_int(launch, count);
    acl_cl_pass_divisor(launch, scan->lines.inner);
    acl_cl_pass_divisor(launch, parts);
    acl_cl_pass_int(launch, part);
    acl_cl_pass_int(launch, scan->lines.extent);
    acl_cl_pass_int(launch, scan->kind);
    acl_cl_pass_number(launch, type,
                       scan->kind == ACL_SCAN_LOG_SUM_EXP ? -INFINITY
                                                          : (double)(scan->kind == ACL_SCAN_PROD));
    acl_cl_pass_int(launch, scan->exclusive);
    acl_cl_pass_int(launch, scan->reverse);
    acl_cl_spread(plan, launch, count, 1, 1);
}

/* The product of a part can overflow where no running product does. */
static bool is_cut(const acl_scan_params *scan, acl_type type)
{
    return scan->lines.extent > 2 * (int64_t)PART &&
           !(scan->kind == ACL_SCAN_PROD && acl_type_is_float(type));
}

static void add_scan(acl_cl_launch_plan *plan, const acl_scan_params *scan, acl_cl_buffer x,
                     acl_cl_buffer y)
{
    const acl_type type = acl_node_input(plan->node, 0)->type;
    if (!is_cut(scan, type)) {
        add_pass(plan, scan, scan->lines.extent, x, absent, y, absent);
        return;
    }
    acl_scan_params of_totals = {scan->kind, scan->lines, .exclusive = true};
    of_totals.lines.extent = acl_divide_up(scan->lines.extent, PART);
    const uint64_t bytes = (uint64_t)(acl_line_count(&scan->lines) * of_totals.lines.extent) *
                           acl_cl_number_size(type);
    const acl_cl_buffer totals = acl_cl_scratch(plan, bytes), starts = acl_cl_scratch(plan, bytes);
    add_pass(plan, scan, PART, x, absent, absent, totals);
    add_scan(plan, &of_totals, totals, starts);
    add_pass(plan, scan, PART, x, starts, y, absent);
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    add_scan(plan, node->params, acl_cl_operand(node, 0), acl_cl_result(node, 0));
}

static double extra_cost(const acl_node *node, const acl_gpu *gpu)
{
    acl_scan_params scan = *(const acl_scan_params *)node->params;
    double seconds = 0;
    for (; is_cut(&scan, acl_node_input(node, 0)->type); scan.lines.extent /= PART)
        seconds += 2 * (gpu->launch_seconds + PART * ACL_CL_SERIAL_STEP_SECONDS);
    return seconds + (double)scan.lines.extent * ACL_CL_SERIAL_STEP_SECONDS;
}

ACL_CL_ALGORITHM_WITH_COST(scan, NULL, NULL, compose, NULL, extra_cost);
