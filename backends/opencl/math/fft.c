/* fft, of any length: Stockham's passes, one for each factor of the length. A length with a large
 * prime factor becomes a convolution of a power of two, by Bluestein's chirp. */

#include "ops/math/fft.h"
#include "backends/opencl/common/arguments.h"

enum { USUAL_RADIX = 8, LARGEST_RADIX = 31 };

/* The radix of the next pass, or 0 if what is left has no factor that is small enough. */
static int64_t radix_for(int64_t left)
{
    for (int64_t radix = USUAL_RADIX; radix > 1; radix--)
        if (left % radix == 0)
            return radix;
    for (int64_t radix = USUAL_RADIX + 1; radix <= LARGEST_RADIX; radix++)
        if (left % radix == 0)
            return radix;
    return 0;
}

/* Complex lines in scratch, which pass between two buffers. */
typedef struct workspace {
    int64_t length, lines;
    bool has_chirp; /* then the last line is the chirp itself */
    acl_cl_buffer full, spare;
} workspace;

static workspace workspace_for(const acl_fft_params *params)
{
    int64_t left = params->length;
    while (radix_for(left))
        left /= radix_for(left);
    workspace space = {left > 1 ? 1 : params->length, acl_line_count(&params->lines) + (left > 1),
                       left > 1};
    while (space.has_chirp && space.length < 2 * params->length - 1)
        space.length *= 2;
    return space;
}

static const char *refusal(const acl_node *node)
{
    const workspace space = workspace_for(node->params);
    return (double)space.length * (double)space.lines >= 0x1p30
               ? "what lies between its passes would be too large for the device"
               : NULL;
}

/* Passes the two buffers and the count of work-items. */
static acl_cl_launch *add_launch(acl_cl_launch_plan *plan, const char *kernel, acl_cl_buffer from,
                                 acl_cl_buffer to, int64_t count)
{
    acl_cl_launch *launch =
        acl_cl_add_launch(plan, "fft", kernel, acl_node_output(plan->node, 0)->type);
    acl_cl_pass_buffer(launch, from);
    acl_cl_pass_buffer(launch, to);
    acl_cl_pass_int(launch, count);
    acl_cl_spread(plan, launch, count, 1, 1);
    return launch;
}

static acl_cl_launch *add_pass(acl_cl_launch_plan *plan, const char *kernel, workspace *space)
{
    const acl_cl_buffer from = space->full;
    acl_cl_launch *launch =
        add_launch(plan, kernel, from, space->spare, space->lines * space->length);
    acl_cl_pass_divisor(launch, space->length);
    space->full = space->spare;
    space->spare = from;
    return launch;
}

static void add_transform(acl_cl_launch_plan *plan, workspace *space, int sign)
{
    for (int64_t done = 1; done < space->length;) {
        const int64_t radix = radix_for(space->length / done);
        acl_cl_launch *launch = add_pass(plan, "fft_pass", space);
        acl_cl_pass_divisor(launch, done);
        acl_cl_pass_divisor(launch, radix);
        acl_cl_pass_int(launch, space->length / radix);
        acl_cl_pass_int(launch, sign);
        done *= radix;
    }
}

static void compose(acl_cl_launch_plan *plan, const acl_node *node)
{
    const acl_fft_params *params = node->params;
    const int64_t lines = acl_line_count(&params->lines);
    const int sign = params->inverse ? 1 : -1;
    workspace space = workspace_for(params);
    const uint64_t bytes = (uint64_t)(space.lines * space.length) * 2 *
                           acl_cl_number_size(acl_node_output(node, 0)->type);
    space.full = acl_cl_scratch(plan, bytes);
    space.spare = acl_cl_scratch(plan, bytes);

    acl_cl_launch *launch = add_launch(plan, "fft_load", acl_cl_operand(node, 0), space.full,
                                       space.lines * space.length);
    acl_cl_pass_divisor(launch, space.length);
    acl_cl_pass_divisor(launch, params->lines.inner);
    ACL_CL_PASS_INTS(launch, params->length, params->lines.extent, params->parts,
                     space.has_chirp ? sign : 0);
    acl_cl_pass_int(launch, lines);
    acl_cl_pass_int(launch, acl_fft_read_extent(params));
    acl_cl_pass_int(launch, params->result_parts == 1);
    add_transform(plan, &space, sign);
    if (space.has_chirp) {
        space.lines = lines;
        add_pass(plan, "fft_multiply", &space);
        add_transform(plan, &space, -sign);
    }

    launch = add_launch(plan, "fft_store", space.full, acl_cl_result(node, 0),
                        lines * params->result_lines.extent);
    acl_cl_pass_divisor(launch, params->result_lines.extent);
    acl_cl_pass_divisor(launch, params->lines.inner);
    ACL_CL_PASS_INTS(launch, params->length, space.length, params->result_parts,
                     space.has_chirp ? sign : 0);
    acl_cl_pass_real(launch, params->inverse ? (double)params->length : 1);
}

/* Each pass reads and writes all the lines. */
static double extra_cost(const acl_node *node, const acl_gpu *gpu)
{
    const workspace space = workspace_for(node->params);
    const double bytes = 4 * (double)space.lines * (double)space.length *
                         (double)acl_cl_number_size(acl_node_output(node, 0)->type);
    int passes = 1;
    for (int64_t left = space.length; left > 1; left /= radix_for(left))
        passes += space.has_chirp ? 2 : 1;
    return passes * (gpu->launch_seconds + bytes / gpu->bandwidth);
}

ACL_CL_ALGORITHM_WITH_COST(fft, refusal, NULL, compose, NULL, extra_cost);
