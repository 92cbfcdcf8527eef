/* Launches over vectors of channels, and the windows that they are given. */

#include "backends/opencl/pool/pixels.h"

enum { LONGEST_REACH = 1 << 27 };

typedef struct window_axis {
    acl_cl_divisor output;
    int32_t input, kernel, stride, dilation, pad_begin, pad_end, unused[2];
} window_axis;

acl_cl_launch *acl_cl_add_pixel_launch(acl_cl_launch_plan *recipe, const char *sources,
                                       const char *kernel, int lanes)
{
    acl_cl_launch *launch =
        acl_cl_add_launch(recipe, sources, kernel, acl_node_output(recipe->node, 0)->type);
    acl_cl_define(launch, "LANES", lanes);
    return launch;
}

void acl_cl_pass_window_axes(acl_cl_launch *launch, const acl_window *window)
{
    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        const acl_window_axis *axis = &window->axes[i];
        const window_axis passed = {
            .output = acl_cl_divisor_of(axis->output),
            .input = (int32_t)axis->input,
            .kernel = (int32_t)axis->kernel,
            .stride = (int32_t)axis->stride,
            .dilation = (int32_t)axis->dilation,
            .pad_begin = (int32_t)axis->pad_begin,
            .pad_end = (int32_t)axis->pad_end,
        };
        acl_cl_pass_bytes(launch, &passed, sizeof passed);
    }
}

const char *acl_cl_unless_window_fits(const acl_window *window)
{
    for (int i = 0; i < ACL_WINDOW_AXES; i++) {
        const acl_window_axis *axis = &window->axes[i];
        if (axis->kernel > LONGEST_REACH / axis->dilation || axis->stride > LONGEST_REACH ||
            axis->pad_begin > LONGEST_REACH || axis->pad_end > LONGEST_REACH)
            return "the window reaches too far for the device";
    }
    return NULL;
}
