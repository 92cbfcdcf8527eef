/* Builds launch plans: configurations, buffers, launches and their arguments. */

#include "backends/opencl/runtime/launch_plan.h"

#include <stdlib.h>
#include <string.h>

#include "backend/driver.h"

enum { USUAL_GROUP = 128 };

const char *acl_cl_join(acl_arena *arena, const char *const *parts)
{
    size_t length = 0;
    for (size_t i = 0; parts[i]; i++)
        length += strlen(parts[i]);
    char *text = acl_allocate(arena, length + 1, 1), *end = text;
    for (size_t i = 0; parts[i]; i++)
        end = stpcpy(end, parts[i]);
    return text;
}

const char *acl_cl_append(acl_arena *arena, const char *text, const char *separator,
                          const char *key, uint64_t number)
{
    char digits[sizeof "=18446744073709551615"] = "", *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    *--first = '=';
    return ACL_CL_JOIN(arena, text, separator, key, first);
}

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
            ACL_PUSH(proposals->arena, proposals->list,
                     acl_cl_append(proposals->arena, name, " ", "group", sizes[i]));
    if (gpu->max_work_group < 16)
        acl_cl_propose(proposals, "%s group=1", name);
}

void acl_cl_prefer(acl_cl_proposals *proposals, size_t first, const char *configuration)
{
    const char **items = proposals->list.items;
    for (size_t i = first; configuration && i < proposals->list.count; i++) {
        const char *found = items[i];
        if (strcmp(found, configuration) == 0) {
            memmove(items + first + 1, items + first, (i - first) * sizeof *items);
            items[first] = found;
            return;
        }
    }
}

bool acl_cl_is_named(const char *configuration, const char *name)
{
    size_t length = strlen(name);
    return strncmp(configuration, name, length) == 0 && strcspn(configuration, " ") == length;
}

int acl_cl_option(const char *configuration, const char *key, int fallback)
{
    const size_t length = strlen(key);
    for (const char *at = configuration; (at = strstr(at, key)); at++)
        if (at > configuration && at[-1] == ' ' && at[length] == '=')
            return (int)strtol(at + length + 1, NULL, 10);
    return fallback;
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

acl_cl_buffer acl_cl_scratch(acl_cl_launch_plan *plan, uint64_t bytes)
{
    acl_cl_buffer buffer = {ACL_CL_SCRATCH, plan->scratch_bytes};
    plan->scratch_bytes = saturated(plan->scratch_bytes +
                                    (uint64_t)acl_round_up((int64_t)bytes, ACL_DEVICE_ALIGNMENT));
    return buffer;
}

static acl_cl_buffer own(acl_cl_launch_plan *plan, acl_cl_owned owned)
{
    ACL_PUSH(plan->arena, plan->owned, owned);
    return (acl_cl_buffer){ACL_CL_OWNED, plan->owned.count - 1};
}

acl_cl_buffer acl_cl_constant(acl_cl_launch_plan *plan, const void *data, uint64_t bytes)
{
    return own(plan, (acl_cl_owned){saturated(bytes), data, true});
}

acl_cl_buffer acl_cl_strips(acl_cl_launch_plan *plan)
{
    return own(plan, (acl_cl_owned){saturated(acl_strips_bytes(&plan->strips)), NULL, true, true});
}

acl_cl_buffer acl_cl_packed(acl_cl_launch_plan *plan, bool is_constant, uint64_t bytes)
{
    return is_constant ? acl_cl_constant(plan, NULL, bytes) : acl_cl_scratch(plan, bytes);
}

acl_cl_buffer acl_cl_private(acl_cl_launch_plan *plan, uint64_t bytes)
{
    return own(plan, (acl_cl_owned){saturated(bytes), NULL, false});
}

acl_cl_launch *acl_cl_add_launch(acl_cl_launch_plan *plan, const char *sources, const char *kernel,
                                 acl_type type)
{
    acl_cl_launch *launch = ACL_NEW(plan->arena, acl_cl_launch);
    *launch = (acl_cl_launch){plan->arena, sources, kernel, "", .is_f64 = type == ACL_F64};
    if (launch->is_f64)
        acl_cl_define(launch, "IS_F64", true);
    acl_cl_define(launch, "ELEMENT_BYTES", (int64_t)acl_type_size(type));
    ACL_PUSH(plan->arena, plan->launches, launch);
    return launch;
}

void acl_cl_define(acl_cl_launch *launch, const char *name, int64_t value)
{
    launch->defines = acl_cl_append(launch->arena, launch->defines, " -D", name, (uint64_t)value);
}

void acl_cl_roll_on_processors(const acl_cl_launch_plan *plan, acl_cl_launch *launch)
{
    acl_cl_define(launch, "ROLLED", plan->gpu->is_cpu);
}

void acl_cl_tile(acl_cl_launch *launch, int64_t width, int64_t height, int64_t x, int64_t y,
                 int64_t z)
{
    const int64_t group[] = {width, height, 1}, counts[] = {x, y, z};
    for (int axis = 0; axis < 3; axis++) {
        launch->items[axis] = (size_t)(counts[axis] * group[axis]);
        launch->group[axis] = (size_t)group[axis];
    }
}

void acl_cl_spread(const acl_cl_launch_plan *plan, acl_cl_launch *launch, int64_t x, int64_t y,
                   int64_t z)
{
    const int64_t counts[] = {x, y, z};
    size_t left = (size_t)acl_cl_option(plan->configuration, "group", USUAL_GROUP);
    left = ACL_MIN(left, plan->gpu->max_work_group);
    for (int axis = 0; axis < 3; axis++) {
        /* A lone axis keeps the whole work-group: some drivers compile again for each shape of
         * work-group. */
        size_t extent = 1, most = ACL_MIN(left, plan->gpu->max_work_items[axis]);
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

void acl_cl_pass_ints(acl_cl_launch *launch, const int64_t *values, size_t count)
{
    int32_t *ints = ACL_NEW_ARRAY(launch->arena, int32_t, count);
    for (size_t i = 0; i < count; i++)
        ints[i] = (int32_t)values[i];
    ACL_PUSH(launch->arena, launch->arguments, (acl_cl_argument){ints, count * sizeof *ints});
}

void acl_cl_pass_int(acl_cl_launch *launch, int64_t value)
{
    acl_cl_pass_ints(launch, &value, 1);
}

void acl_cl_pass_float(acl_cl_launch *launch, double value)
{
    acl_cl_pass_bytes(launch, &(float){(float)value}, sizeof(float));
}

void acl_cl_pass_real(acl_cl_launch *launch, double value)
{
    if (launch->is_f64)
        acl_cl_pass_bytes(launch, &value, sizeof value);
    else
        acl_cl_pass_float(launch, value);
}

void acl_cl_pass_activation(acl_cl_launch *launch, acl_activation activation)
{
    acl_cl_pass_int(launch, activation.kind);
    acl_cl_pass_real(launch, activation.alpha);
    acl_cl_pass_real(launch, activation.beta);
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

static const char *unless_reals(const acl_node *node, size_t count)
{
    const acl_desc *result = acl_node_output(node, 0);
    if (!acl_type_is_float(result->type))
        return "it has no integer kernel for this operator";
    for (size_t i = 0; i < ACL_MIN(count, node->inputs.count); i++)
        if (acl_node_value(node, i) && acl_node_input(node, i)->type != result->type)
            return "it needs the operands and the result to be of one float type";
    return NULL;
}

const char *acl_cl_unless_floats(const acl_node *node, size_t count)
{
    return acl_node_output(node, 0)->type == ACL_F64 ? "it has no f64 kernel for this operator"
                                                     : unless_reals(node, count);
}

const char *acl_cl_unless_all_reals(const acl_node *node)
{
    return unless_reals(node, node->inputs.count);
}

const char *acl_cl_unless_all_floats(const acl_node *node)
{
    return acl_cl_unless_floats(node, node->inputs.count);
}
