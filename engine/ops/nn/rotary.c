/* rotary_embedding: turns pairs of a token's elements by angles that tell its position. */

#include "ops/nn/rotary.h"

#include "base/element.h"
#include "ops/common/rules.h"
#include "ops/registry.h"

static const acl_operand operands[] = {
    {"x", ACL_FLOAT_TYPES, ACL_LAID_OUT, "Rows, along the last axis."},
    {"cosines", ACL_FLOAT_TYPES, ACL_LAID_OUT,
     "One for each pair, along the last axis. The other axes broadcast to those of x."},
    {"sines", ACL_FLOAT_TYPES, ACL_LAID_OUT, "Of the same shape."},
    {0},
};

static const acl_attribute attributes[] = {
    {"interleaved", ACL_FLAG, 0, "false",
     "Whether a pair is two neighbours, and not an element of the first half with one of the "
     "second."},
    {"heads", ACL_INT, ACL_POSITIVE, "1",
     "How many rows lie side by side along the last axis, and turn by the same angles."},
    {0},
};

/* The last axis counts the heads. */
static acl_desc rows_of(const acl_node *node, size_t operand)
{
    acl_desc rows = *acl_node_input(node, operand);
    rows.shape[rows.rank - 1] = operand == ACL_ROTARY_X ? acl_node_int(node, "heads") : 1;
    return rows;
}

static int64_t row_length(const acl_node *node, size_t operand)
{
    const acl_desc *desc = acl_node_input(node, operand);
    return desc->shape[desc->rank - 1] /
           (operand == ACL_ROTARY_X ? acl_node_int(node, "heads") : 1);
}

static bool validate(const acl_node *node, acl_report *report)
{
    for (size_t i = ACL_ROTARY_X; i <= ACL_ROTARY_SINES; i++)
        if (!acl_require_rank(node, i, 1, ACL_MAX_RANK, report) ||
            !acl_require_same_type(node, i, ACL_ROTARY_X, report))
            return false;
    if (!acl_same_shape(acl_node_input(node, ACL_ROTARY_SINES),
                        acl_node_input(node, ACL_ROTARY_COSINES)))
        return acl_reject_operand(report, node, ACL_ROTARY_SINES, "%s must have the shape of %s",
                                  acl_operand_phrase(node, ACL_ROTARY_SINES).text,
                                  acl_operand_phrase(node, ACL_ROTARY_COSINES).text);
    const acl_desc *x = acl_node_input(node, ACL_ROTARY_X);
    if (x->shape[x->rank - 1] % acl_node_int(node, "heads") != 0)
        return acl_reject(report, node, "heads", "the last axis of %s does not divide into %s",
                          acl_operand_phrase(node, ACL_ROTARY_X).text,
                          acl_count_phrase(acl_node_int(node, "heads"), "head").text);
    if (2 * row_length(node, ACL_ROTARY_COSINES) > row_length(node, ACL_ROTARY_X))
        return acl_reject_operand(
            report, node, ACL_ROTARY_COSINES,
            "the last extent of %s counts pairs, so it may be at most half a row of %s",
            acl_operand_phrase(node, ACL_ROTARY_COSINES).text,
            acl_operand_phrase(node, ACL_ROTARY_X).text);
    const acl_desc rows = rows_of(node, ACL_ROTARY_X), angles = rows_of(node, ACL_ROTARY_COSINES);
    if (!acl_broadcasts_to(&angles, &rows))
        return acl_reject_operand(report, node, ACL_ROTARY_COSINES,
                                  "but for their last axes, %s must broadcast to %s",
                                  acl_operand_phrase(node, ACL_ROTARY_COSINES).text,
                                  acl_operand_phrase(node, ACL_ROTARY_X).text);
    return true;
}

static bool infer(acl_node *node, acl_report *report)
{
    const acl_desc rows = rows_of(node, ACL_ROTARY_X), angles = rows_of(node, ACL_ROTARY_COSINES);
    const acl_rotary_params params = {
        acl_broadcast_of(&rows, (const acl_desc *[]){&rows, &angles}, 2),
        row_length(node, ACL_ROTARY_X),
        row_length(node, ACL_ROTARY_COSINES),
        acl_node_flag(node, "interleaved"),
    };
    ACL_SET_PARAMS(node, params);
    return acl_infer_same(node, report);
}

static void reference(const acl_node *node, const acl_data *data)
{
    const acl_rotary_params *params = node->params;
    const acl_desc *desc = acl_node_input(node, ACL_ROTARY_X);
    const void *const *inputs = data->inputs;
    memcpy(data->outputs[0], inputs[ACL_ROTARY_X], (size_t)acl_desc_bytes(desc));
    for (int64_t row = 0; row < params->rows.count; row++) {
        const int64_t angles =
            acl_broadcast_offset(&params->rows, ACL_ROTARY_COSINES, row) * params->pairs;
        for (int64_t pair = 0; pair < params->pairs; pair++) {
            const int64_t first = row * params->size + (params->interleaved ? 2 * pair : pair);
            const int64_t second = first + (params->interleaved ? 1 : params->pairs);
            const double a = acl_load(desc, inputs[ACL_ROTARY_X], first);
            const double b = acl_load(desc, inputs[ACL_ROTARY_X], second);
            const double cosine = acl_load(desc, inputs[ACL_ROTARY_COSINES], angles + pair);
            const double sine = acl_load(desc, inputs[ACL_ROTARY_SINES], angles + pair);
            acl_store(desc, data->outputs[0], first, a * cosine - b * sine);
            acl_store(desc, data->outputs[0], second, a * sine + b * cosine);
        }
    }
}

static bool permute(acl_node *node, const int *perm, int rank)
{
    (void)node;
    return perm[rank - 1] == rank - 1;
}

const acl_op acl_op_rotary_embedding = {
    .name = "rotary_embedding",
    .doc = "Turns each pair (a, b) of a row into (a cos - b sin, a sin + b cos). Elements past the "
           "pairs stay as they are.",
    .operands = operands,
    .attributes = attributes,
    .validate = validate,
    .infer = infer,
    .reference = reference,
    .permute = permute,
};
