/* Writes recipes. */

#include "backends/opencl/runtime/launch_plan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/driver.h"

enum { USUAL_GROUP = 128 };

void acl_cl_propose(acl_cl_proposals *proposals, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *configuration = acl_vformat(proposals->arena, format, arguments);
    va_end(arguments);
    ACL_PUSH(proposals->arena, proposals->list, configuration);
}

void acl_cl_propose_groups(acl_cl_proposals *proposals, const acl_gpu *gpu, const char *name)
{
    static const size_t sizes[] = {USUAL_GROUP, 64, 256, 16};
    for (size_t i = 0; i < ACL_COUNT(sizes); i++)
        if (sizes[i] <= gpu->max_work_group)
            acl_cl_propose(proposals, "%s group=%zu", name, sizes[i]);
    if (gpu->max_work_group < 16)
        acl_cl_propose(proposals, "%s group=1", name);
}

bool acl_cl_is_named(const char *configuration, const char *name)
{
    size_t length = strlen(name);
    return strncmp(configuration, name, length) == 0 && strcspn(configuration, " ") == length;
}

int acl_cl_option(const char *configuration, const char *key, int fallback)
{
    acl_phrase word = acl_phrase_of(" %s=", key);
    const char *found = strstr(configuration, word.text);
    return found ? (int)strtol(found + strlen(word.text), NULL, 10) : fallback;
}

acl_cl_buffer acl_cl_operand(const acl_node *node, size_t index)
{
    return (acl_cl_buffer){acl_node_value(node, index) ? ACL_CL_OPERAND : ACL_CL_ABSENT, index};
}

acl_cl_buffer acl_cl_result(const acl_node *node, size_t index)
{
    return (acl_cl_buffer){index < node->outputs.count ? ACL_CL_RESULT : ACL_CL_ABSENT, index};
}

/* In a 32-bit program, a size that would wrap becomes one that fits no device. */
static size_t saturated(uint64_t bytes)
{
    return (size_t)ACL_MIN(bytes, SIZE_MAX);
}

acl_cl_buffer acl_cl_scratch(acl_cl_launch_plan *recipe, uint64_t bytes)
{
    acl_cl_buffer buffer = {ACL_CL_SCRATCH, recipe->scratch_bytes};
    recipe->scratch_bytes = saturated(recipe->scratch_bytes +
                                      (uint64_t)acl_round_up((int64_t)bytes, ACL_DEVICE_ALIGNMENT));
    return buffer;
}

static acl_cl_buffer own(acl_cl_launch_plan *recipe, acl_cl_owned owned)
{
    ACL_PUSH(recipe->arena, recipe->owned, owned);
    return (acl_cl_buffer){ACL_CL_OWNED, recipe->owned.count - 1};
}

acl_cl_buffer acl_cl_constant(acl_cl_launch_plan *recipe, const void *data, uint64_t bytes)
{
    return own(recipe, (acl_cl_owned){saturated(bytes), data, true});
}

acl_cl_buffer acl_cl_private(acl_cl_launch_plan *recipe, uint64_t bytes)
{
    return own(recipe, (acl_cl_owned){saturated(bytes), NULL, false});
}

acl_cl_launch *acl_cl_add_launch(acl_cl_launch_plan *recipe, const char *sources,
                                 const char *kernel, acl_type type)
{
    acl_cl_launch *launch = ACL_NEW(recipe->arena, acl_cl_launch);
    *launch = (acl_cl_launch){recipe->arena, sources, kernel, ""};
    acl_cl_define(launch, "ELEMENT_BYTES", (int64_t)acl_type_size(type));
    ACL_PUSH(recipe->arena, recipe->launches, launch);
    return launch;
}

void acl_cl_define(acl_cl_launch *launch, const char *name, int64_t value)
{
    launch->defines = acl_format(launch->arena, "%s -D%s=%" PRId64, launch->defines, name, value);
}

void acl_cl_roll_on_processors(const acl_cl_launch_plan *recipe, acl_cl_launch *launch)
{
    acl_cl_define(launch, "ROLLED", recipe->gpu->is_cpu);
}

void acl_cl_tile(acl_cl_launch *launch, const size_t groups[3], const size_t group[3])
{
    for (int axis = 0; axis < 3; axis++) {
        launch->items[axis] = groups[axis] * group[axis];
        launch->group[axis] = group[axis];
    }
}

void acl_cl_spread(const acl_cl_launch_plan *recipe, acl_cl_launch *launch, int64_t x, int64_t y,
                   int64_t z)
{
    const int64_t counts[] = {x, y, z};
    size_t left = (size_t)acl_cl_option(recipe->configuration, "group", USUAL_GROUP);
    left = ACL_MIN(left, recipe->gpu->max_work_group);
    for (int axis = 0; axis < 3; axis++) {
        /* A lone axis keeps the whole group: some drivers compile again for each shape of group. */
        size_t extent = 1, most = ACL_MIN(left, recipe->gpu->max_work_items[axis]);
        while (extent * 2 <= most && ((int64_t)extent < counts[axis] || (axis == 0 && y * z == 1)))
            extent *= 2;
        left /= extent;
        launch->group[axis] = extent;
        launch->items[axis] = (size_t)acl_round_up(counts[axis], (int64_t)extent);
    }
}

void acl_cl_pass_buffer(acl_cl_launch *launch, acl_cl_buffer buffer)
{
    ACL_PUSH(launch->arena, launch->arguments, (acl_cl_argument){.buffer = buffer});
}

void acl_cl_pass_image(acl_cl_launch *launch, acl_cl_buffer owned, acl_cl_image_shape shape)
{
    ACL_PUSH(launch->arena, launch->arguments, (acl_cl_argument){.buffer = owned, .image = shape});
}

void acl_cl_pass_bytes(acl_cl_launch *launch, const void *bytes, size_t size)
{
    const void *copy = acl_duplicate(launch->arena, bytes, size, 1);
    ACL_PUSH(launch->arena, launch->arguments, (acl_cl_argument){copy, size});
}

void acl_cl_pass_int(acl_cl_launch *launch, int64_t value)
{
    acl_cl_pass_bytes(launch, &(int32_t){(int32_t)value}, sizeof(int32_t));
}

void acl_cl_pass_float(acl_cl_launch *launch, double value)
{
    acl_cl_pass_bytes(launch, &(float){(float)value}, sizeof(float));
}

void acl_cl_pass_activation(acl_cl_launch *launch, acl_activation activation)
{
    acl_cl_pass_int(launch, activation.kind);
    acl_cl_pass_float(launch, activation.alpha);
    acl_cl_pass_float(launch, activation.beta);
}

/* Granlund and Montgomery: with 2^shift at least d and m = 2^32 (2^shift - d) / d + 1, any n below
 * 2^31 has n / d = (n + n m / 2^32) / 2^shift. */
acl_cl_divisor acl_cl_divisor_of(int64_t value)
{
    uint64_t d = (uint64_t)ACL_MAX(value, 1);
    uint32_t shift = 0;
    while (UINT64_C(1) << shift < d)
        shift++;
    uint32_t magic = (uint32_t)((((UINT64_C(1) << shift) - d) << 32) / d + 1);
    return (acl_cl_divisor){{(uint32_t)d, magic, shift}};
}

void acl_cl_pass_divisor(acl_cl_launch *launch, int64_t value)
{
    const acl_cl_divisor divisor = acl_cl_divisor_of(value);
    acl_cl_pass_bytes(launch, &divisor, sizeof divisor);
}

const char *acl_cl_unless_floats(const acl_node *node, size_t count)
{
    const acl_desc *result = acl_node_output(node, 0);
    if (!acl_type_is_float(result->type))
        return "it has no integer kernel for this operator";
    for (size_t i = 0; i < ACL_MIN(count, node->inputs.count); i++)
        if (acl_node_value(node, i) && acl_node_input(node, i)->type != result->type)
            return "it needs the operands and the result to be of one float type";
    return NULL;
}
