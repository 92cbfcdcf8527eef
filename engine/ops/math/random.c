/* random_normal and random_uniform: numbers that are drawn anew in each run. */

#include "ops/math/random.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "base/random.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"like", ACL_FLOAT_TYPES, 0,
     "The result has its type, and by default its shape. Its elements are not read."},
    {0},
};

#define SHARED_ATTRIBUTES                                                                          \
    {"shape", ACL_INTS, ACL_SIZES, NULL, "The result's shape."},                                   \
    {                                                                                              \
        "seed", ACL_INT, 0, "0",                                                                   \
            "Mixed with the executor's seed and the node's name, to choose the numbers."           \
    }

static const acl_attribute normal_attributes[] = {
    {"mean", ACL_FLOAT, 0, "0", "The distribution's mean."},
    {"deviation", ACL_FLOAT, ACL_NOT_NEGATIVE, "1", "Its standard deviation."},
    SHARED_ATTRIBUTES,
    {0},
};

static const acl_attribute uniform_attributes[] = {
    {"low", ACL_FLOAT, 0, "0", "The least number."},
    {"high", ACL_FLOAT, 0, "1", "The number that all are below, unless it is `low`."},
    SHARED_ATTRIBUTES,
    {0},
};

static uint64_t mix(uint64_t a, uint64_t b)
{
    acl_random random = {a};
    random.state = acl_random_bits(&random) ^ b;
    return acl_random_bits(&random);
}

static bool infer_shape(const acl_node *node, acl_desc *result, acl_report *report)
{
    *result = *acl_node_input(node, 0);
    if (!acl_node_has(node, "shape"))
        return true;
    const acl_ints shape = acl_node_ints(node, "shape");
    if (shape.count > ACL_MAX_RANK)
        return acl_reject(report, node, "shape", "`shape` has %zu extents, over the limit of %d",
                          shape.count, ACL_MAX_RANK);
    *result = (acl_desc){.type = result->type, .rank = (int)shape.count};
    for (size_t axis = 0; axis < shape.count; axis++) {
        if (shape.items[axis] < 0)
            return acl_reject(report, node, "shape", "`shape` has the negative extent %" PRId64,
                              shape.items[axis]);
        result->shape[axis] = shape.items[axis];
    }
    return true;
}

int64_t acl_random_key_of_name(const char *name)
{
    uint64_t key = 0;
    for (const char *letter = name; *letter; letter++)
        key = mix(key, (unsigned char)*letter);
    return (int64_t)(key >> 1);
}

static bool infer(acl_node *node, acl_report *report)
{
    acl_random_params params = {.seed = (uint64_t)acl_node_int(node, "seed")};
    if (!acl_read_real(node, "mean", &params.mean, report) ||
        !acl_read_real(node, "deviation", &params.deviation, report) ||
        !acl_read_real(node, "low", &params.low, report) ||
        !acl_read_real(node, "high", &params.high, report))
        return false;
    if (params.high < params.low)
        return acl_reject(report, node, "high", "`high` is %g, which is below `low`, %g",
                          params.high, params.low);
    ACL_SET_PARAMS(node, params);
    return infer_shape(node, acl_node_output(node, 0), report);
}

/* The name is no part of `params`, which nodes with the same operands and settings may share. */
uint64_t acl_random_stream(const acl_node *node)
{
    const acl_random_params *params = node->params;
    return params->seed ^ (uint64_t)acl_random_key_of_name(node->name);
}

static double draw_double(acl_random *random)
{
    return (double)(int64_t)(acl_random_bits(random) >> 11) * 0x1p-53;
}

static inline void store(const acl_desc *result, void *data, int64_t index, double number)
{
    if (result->type == ACL_F32)
        ((float *)data)[index] = (float)number;
    else
        acl_store(result, data, index, number);
}

/* The cosine and sine of a fraction of a turn, to f32's precision and without libm's branches: by
 * Taylor's series for half its distance from a half turn, which is then doubled. */
static inline void point_on_circle(double fraction, double point[2])
{
    const double half = M_PI * (fraction - 0.5), square = half * half;
    double cosine = 1, sine = 1;
#pragma GCC unroll 6
    for (int n = 12; n > 0; n -= 2) {
        cosine = 1 - square * (1.0 / (n * (n - 1))) * cosine;
        sine = 1 - square * (1.0 / (n * (n + 1))) * sine;
    }
    sine *= half;
    point[0] = sine * sine - cosine * cosine;
    point[1] = -2 * sine * cosine;
}

static void draw_normal(const acl_node *node, acl_random random, void *y, int64_t first,
                        int64_t end)
{
    const acl_random_params params = *(const acl_random_params *)node->params;
    const acl_desc *result = acl_node_output(node, 0);
    for (int64_t i = first; i < end; i += 2) {
        double radius, point[2];
        if (result->type == ACL_F64) {
            radius = sqrt(-2 * log(1 - draw_double(&random)));
            const double angle = 2 * M_PI * draw_double(&random);
            point[0] = cos(angle);
            point[1] = sin(angle);
        } else {
            radius = sqrtf(-2 * logf(1 - acl_random_float(&random, 0, 1)));
            point_on_circle(acl_random_float(&random, 0, 1), point);
        }
        store(result, y, i, params.mean + params.deviation * radius * point[0]);
        if (i + 1 < end)
            store(result, y, i + 1, params.mean + params.deviation * radius * point[1]);
    }
}

static void draw_uniform(const acl_node *node, acl_random random, void *y, int64_t first,
                         int64_t end)
{
    const acl_random_params params = *(const acl_random_params *)node->params;
    const acl_desc result = *acl_node_output(node, 0);
    const double span = params.high - params.low;
    for (int64_t i = first; i < end; i++) {
        const double fraction =
            result.type == ACL_F64 ? draw_double(&random) : acl_random_float(&random, 0, 1);
        store(&result, y, i, params.low + span * fraction);
        if (acl_load(&result, y, i) >= params.high)
            store(&result, y, i, params.low);
    }
}

void acl_random_fill(const acl_node *node, const acl_data *data, int64_t first, int64_t end)
{
    const acl_random start = {mix(data->seed, acl_random_stream(node))};
    const acl_random random = acl_random_after(start, (uint64_t)first);
    if (node->op == &acl_op_random_normal)
        draw_normal(node, random, data->outputs[0], first, end);
    else
        draw_uniform(node, random, data->outputs[0], first, end);
}

static void reference(const acl_node *node, const acl_data *data)
{
    acl_random_fill(node, data, 0, acl_desc_count(acl_node_output(node, 0)));
}

const acl_op acl_op_random_normal = {
    .name = "random_normal",
    .doc = "Numbers from a normal distribution, which differ from run to run.",
    .operands = operands,
    .attributes = normal_attributes,
    .flags = ACL_OP_SHAPE_ONLY | ACL_OP_RANDOM,
    .infer = infer,
    .reference = reference,
};

const acl_op acl_op_random_uniform = {
    .name = "random_uniform",
    .doc = "Numbers from a uniform distribution, which differ from run to run.",
    .operands = operands,
    .attributes = uniform_attributes,
    .flags = ACL_OP_SHAPE_ONLY | ACL_OP_RANDOM,
    .infer = infer,
    .reference = reference,
};
