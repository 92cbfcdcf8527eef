/* shape, size and range: numbers that come from descriptors and attributes alone. */

#include "ops/tensor/shape.h"

#include <math.h>

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_ALL_TYPES, 0, "Its elements are not read."},
    {0},
};

static const acl_attribute shape_attributes[] = {
    {"start", ACL_INT, 0, "0", "The first axis. A negative one counts from the end."},
    {"end", ACL_INT, 0, NULL, "The axis to stop before, likewise. By default it is the rank."},
    {0},
};

static const acl_operand range_operands[] = {
    {"like", ACL_NUMBER_TYPES, 0, "The result has its type. Its elements are not read."},
    {0},
};

static const acl_attribute range_attributes[] = {
    {"start", ACL_FLOAT, ACL_SIZES | ACL_STARTS, "0", "The first number."},
    {"limit", ACL_FLOAT, ACL_REQUIRED | ACL_SIZES, NULL, "The number to stop before."},
    {"delta", ACL_FLOAT, ACL_SIZES, "1",
     "The distance between numbers; a negative one counts down."},
    {0},
};

static int axis_within(const acl_node *node, const char *key)
{
    int rank = acl_node_input(node, 0)->rank;
    int64_t axis = acl_node_int(node, key);
    return (int)(axis < 0 ? ACL_MAX(axis + rank, 0) : ACL_MIN(axis, rank));
}

static bool infer_shape(acl_node *node, acl_report *report)
{
    (void)report;
    int start = axis_within(node, "start");
    int end = acl_node_has(node, "end") ? axis_within(node, "end") : acl_node_input(node, 0)->rank;
    *acl_node_output(node, 0) =
        (acl_desc){.type = ACL_I64, .rank = 1, .shape = {ACL_MAX(end - start, 0)}};
    return true;
}

static void write_shape(const acl_node *node, const acl_data *data)
{
    const int64_t *extents = acl_node_input(node, 0)->shape + axis_within(node, "start");
    for (int64_t i = 0; i < acl_node_output(node, 0)->shape[0]; i++)
        acl_store_integer(ACL_I64, data->outputs[0], i, extents[i]);
}

static bool infer_size(acl_node *node, acl_report *report)
{
    (void)report;
    *acl_node_output(node, 0) = (acl_desc){.type = ACL_I64};
    return true;
}

static void write_size(const acl_node *node, const acl_data *data)
{
    acl_store_integer(ACL_I64, data->outputs[0], 0, acl_desc_count(acl_node_input(node, 0)));
}

static bool validate_range(const acl_node *node, acl_report *report)
{
    bool integers = !acl_type_is_float(acl_node_input(node, 0)->type);
    for (const acl_attribute *attribute = range_attributes; attribute->name; attribute++) {
        const char *key = attribute->name;
        double number = acl_node_float(node, key);
        if (!isfinite(number))
            return acl_reject(report, node, key, "`%s` must be finite", key);
        if (integers && (number != trunc(number) || fabs(number) >= 0x1p53))
            return acl_reject(report, node, key,
                              "`%s` is %g, but for the type of %s it must be a whole number "
                              "within 2^53 of 0",
                              key, number, acl_operand_phrase(node, 0).text);
    }
    if (acl_node_float(node, "delta") == 0)
        return acl_reject(report, node, "delta", "`delta` may not be 0");
    return true;
}

static bool infer_range(acl_node *node, acl_report *report)
{
    double span = acl_node_float(node, "limit") - acl_node_float(node, "start");
    double count = fmax(ceil(span / acl_node_float(node, "delta")), 0);
    if (count > (double)ACL_MAX_TENSOR_BYTES)
        return acl_reject(report, node, "limit",
                          "the range has %g numbers, over the limit for a tensor", count);
    *acl_node_output(node, 0) =
        (acl_desc){.type = acl_node_input(node, 0)->type, .rank = 1, .shape = {(int64_t)count}};
    return true;
}

/* It writes whole pairs of vectors, and returns how many numbers those hold. */
static int64_t write_vectors(acl_type type, void *y, int64_t count, int64_t start, int64_t delta)
{
    typedef uint32_t u32x4 __attribute__((vector_size(16), aligned(4), may_alias));
    typedef uint64_t u64x2 __attribute__((vector_size(16), aligned(8), may_alias));
    u32x4 narrow = (uint32_t)start + (u32x4){0, 1, 2, 3} * (uint32_t)delta;
    u64x2 wide = (uint64_t)start + (u64x2){0, 1} * (uint64_t)delta;
    for (int64_t i = 0; type == ACL_I32 && i < count / 8; i++, narrow += 8 * (uint32_t)delta) {
        ((u32x4 *)y)[2 * i] = narrow;
        ((u32x4 *)y)[2 * i + 1] = narrow + 4 * (uint32_t)delta;
    }
    for (int64_t i = 0; type == ACL_I64 && i < count / 4; i++, wide += 4 * (uint64_t)delta) {
        ((u64x2 *)y)[2 * i] = wide;
        ((u64x2 *)y)[2 * i + 1] = wide + 2 * (uint64_t)delta;
    }
    return count - count % (type == ACL_I32 ? 8 : 4);
}

void acl_range_fill(const acl_node *node, void *y, int64_t begin, int64_t end)
{
    const acl_desc *result = acl_node_output(node, 0);
    double start = acl_node_float(node, "start");
    double delta = acl_node_float(node, "delta");
    const bool fits_i32 = fmax(fabs(start), fabs(acl_node_float(node, "limit"))) <= INT32_MAX;
    int64_t i = begin;
    if (result->type == ACL_I64 || (result->type == ACL_I32 && fits_i32))
        i += write_vectors(result->type, (char *)y + (size_t)i * acl_type_size(result->type),
                           end - i, (int64_t)start + i * (int64_t)delta, (int64_t)delta);
    for (; result->type == ACL_F32 && i + 4 <= end; i += 4)
        for (int k = 0; k < 4; k++)
            ((float *)y)[i + k] = (float)(start + ((double)i + k) * delta);
    for (; i < end; i++)
        acl_store(result, y, i, start + (double)i * delta);
}

static void write_range(const acl_node *node, const acl_data *data)
{
    acl_range_fill(node, data->outputs[0], 0, acl_node_output(node, 0)->shape[0]);
}

const acl_op acl_op_shape = {
    .name = "shape",
    .doc = "The operand's extents, as a vector of i64.",
    .operands = operands,
    .attributes = shape_attributes,
    .flags = ACL_OP_SHAPE_ONLY,
    .infer = infer_shape,
    .reference = write_shape,
};

const acl_op acl_op_size = {
    .name = "size",
    .doc = "How many elements the operand has, as an i64.",
    .operands = operands,
    .flags = ACL_OP_SHAPE_ONLY,
    .infer = infer_size,
    .reference = write_size,
};

const acl_op acl_op_range = {
    .name = "range",
    .doc = "A vector of evenly spaced numbers.",
    .operands = range_operands,
    .attributes = range_attributes,
    .flags = ACL_OP_SHAPE_ONLY,
    .validate = validate_range,
    .infer = infer_range,
    .reference = write_range,
};
