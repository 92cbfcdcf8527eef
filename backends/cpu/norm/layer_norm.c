/* layer_norm and rms_norm. The variance is taken about the mean, in a pass of its own, so that a
 * large mean costs it no bits. */

#include "backends/cpu/algorithms.h"
#include "ops/nn/norm.h"

/* Each pass takes ROWS rows in turn, so that one row's root overlaps the next row's sum. */
enum { ROWS = 8, WORK = 3 };

typedef struct layer_norm_plan {
    const acl_statistics_kernels *kernels;
    size_t rows, columns, results;
    double epsilon;
    bool centres;
} layer_norm_plan;

static void normalise_block(const layer_norm_plan *plan, const acl_data *data, size_t first,
                            size_t rows)
{
    const size_t columns = plan->columns;
    const double share = 1 / (double)columns;
    const float *x = (const float *)data->inputs[ACL_AFFINE_X] + first * columns;
    float *y = (float *)data->outputs[ACL_LAYER_NORM_Y] + first * columns;
    const float *biases = plan->centres ? data->inputs[ACL_AFFINE_BIAS] : NULL;

    acl_rescaling by[ROWS] = {0};
    for (size_t row = 0; plan->centres && row < rows; row++)
        by[row].centre = (float)acl_row_mean(plan->kernels, x + row * columns, columns);
    for (size_t row = 0; row < rows; row++) {
        const double squares = plan->kernels->reduce_row(
            ACL_REDUCTION_SUM_SQUARES, x + row * columns, columns, by[row].centre);
        by[row].scale = 1 / sqrtf((float)(share * squares + plan->epsilon));
    }
    for (size_t row = 0; row < rows; row++) {
        plan->kernels->rescale_row(x + row * columns, y + row * columns, columns, by[row],
                                   data->inputs[ACL_AFFINE_WEIGHT], biases);
        for (size_t i = ACL_LAYER_NORM_MEAN; i < plan->results; i++)
            ((float *)data->outputs[i])[first + row] =
                i == ACL_LAYER_NORM_MEAN ? by[row].centre : by[row].scale;
    }
}

static void normalise_rows(const acl_cpu_call *call, acl_range rows)
{
    for (size_t row = rows.begin; row < rows.end; row += ROWS)
        normalise_block(call->state, call->data, row, ACL_MIN(ROWS, rows.end - row));
}

acl_kernel acl_cpu_layer_norm(const acl_prepare_context *context, const acl_cpu_kernels *kernels,
                              const acl_node *node)
{
    const acl_layer_norm_params *params = node->params;
    layer_norm_plan *plan = ACL_NEW(context->arena, layer_norm_plan);
    *plan = (layer_norm_plan){&kernels->statistics, (size_t)params->rows, (size_t)params->columns,
                              node->outputs.count,  params->epsilon,      params->centres};
    return acl_cpu_loop_kernel(
        context, "norm of rows",
        (acl_cpu_loop){normalise_rows, plan, plan->rows, WORK * (double)plan->columns});
}
