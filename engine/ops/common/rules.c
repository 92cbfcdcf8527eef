/* The checks, and the stock `infer` and `permute` functions, that many operators share. */

#include "ops/common/rules.h"

#include <inttypes.h>
#include <math.h>

#include "base/element.h"
#include "ops/common/window.h"

bool acl_reject_operand(acl_report *report, const acl_node *node, size_t operand,
                        const char *format, ...)
{
    char message[4 * sizeof(acl_phrase)];
    va_list arguments;
    va_start(arguments, format);
    acl_vprint(message, sizeof message, format, arguments);
    va_end(arguments);

    bool written = operand < node->inputs.count && node->inputs.items[operand].where.line > 0;
    acl_location where = written ? node->inputs.items[operand].where : node->where;
    return acl_reject_at(report, ACL_INVALID, node, where, "%s", message);
}

acl_phrase acl_count_phrase(int64_t count, const char *noun)
{
    return acl_phrase_of("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

bool acl_require_rank(const acl_node *node, size_t operand, int least, int most, acl_report *report)
{
    int rank = acl_node_input(node, operand)->rank;
    if (rank >= least && rank <= most)
        return true;

    acl_phrase wanted = acl_phrase_of("%d", least);
    if (most == ACL_MAX_RANK)
        acl_phrase_append(&wanted, " or more");
    else if (most > least)
        acl_phrase_append(&wanted, " to %d", most);
    return acl_reject_operand(report, node, operand, "`%s` must have rank %s, but %s has rank %d",
                              acl_op_operand(node->op, operand)->name, wanted.text,
                              acl_operand_phrase(node, operand).text, rank);
}

bool acl_require_same_type(const acl_node *node, size_t operand, size_t model, acl_report *report)
{
    const acl_desc *desc = acl_node_input(node, operand);
    if (!desc || desc->type == acl_node_input(node, model)->type)
        return true;
    return acl_reject_operand(report, node, operand, "%s and %s must have the same type",
                              acl_operand_phrase(node, model).text,
                              acl_operand_phrase(node, operand).text);
}

bool acl_require_vector(const acl_node *node, size_t operand, int64_t length, const char *noun,
                        size_t owner, acl_report *report)
{
    const acl_desc *desc = acl_node_input(node, operand);
    if (!desc || (desc->rank == 1 && desc->shape[0] == length))
        return true;
    return acl_reject_operand(
        report, node, operand, "`%s` must have shape [%" PRId64 "], for the %s of %s, but is %s",
        acl_op_operand(node->op, operand)->name, length, acl_count_phrase(length, noun).text,
        acl_operand_phrase(node, owner).text, acl_operand_phrase(node, operand).text);
}

bool acl_require_flag_for(const acl_node *node, size_t operand, const char *flag,
                          acl_report *report)
{
    return !acl_node_value(node, operand) || acl_node_flag(node, flag) ||
           acl_reject(report, node, flag,
                      "`%s` is false, but %s is given as the %s; remove one of them", flag,
                      acl_operand_phrase(node, operand).text, node->op->operands[operand].name);
}

bool acl_require_narrow_out(const acl_node *node, acl_report *report)
{
    return !node->out || !node->out->has_type || node->out->desc.type != ACL_F64 ||
           acl_reject(report, node, "out",
                      "quantised numbers are scaled in f32; follow the node with a `cast` to f64");
}

double acl_node_real(const acl_node *node, double number)
{
    return acl_node_input(node, 0)->type == ACL_F64 ? number : (float)number;
}

bool acl_read_real(const acl_node *node, const char *key, double *number, acl_report *report)
{
    if (acl_op_attribute(node->op, key) < 0)
        return true;
    *number = acl_node_real(node, acl_node_float(node, key));
    return isfinite(*number) ||
           acl_reject(report, node, key, "`%s` must be a finite %s, but is %g", key,
                      acl_node_input(node, 0)->type == ACL_F64 ? "f64" : "f32",
                      acl_node_float(node, key));
}

bool acl_require_fits(const acl_node *node, const acl_desc *result, acl_report *report)
{
    if (acl_desc_fits(result))
        return true;
    return acl_reject(report, node, NULL,
                      "the result, %s, is over the limit of %" PRId64 " bytes for a tensor",
                      acl_desc_phrase(result).text, ACL_MAX_TENSOR_BYTES);
}

bool acl_require_axis(const acl_node *node, acl_report *report)
{
    if (!acl_require_rank(node, 0, 1, ACL_MAX_RANK, report))
        return false;
    int rank = acl_node_input(node, 0)->rank;
    int64_t axis = acl_node_int(node, "axis");
    if (axis >= -rank && axis < rank)
        return true;
    return acl_reject(report, node, "axis", "%s has no axis %" PRId64 "%s; `axis` may be %d to %d",
                      acl_operand_phrase(node, 0).text, axis,
                      acl_node_has(node, "axis") ? "" : " (the default)", -rank, rank - 1);
}

int acl_node_axis(const acl_node *node)
{
    int axis = (int)acl_node_int(node, "axis");
    return axis < 0 ? axis + acl_node_input(node, 0)->rank : axis;
}

int64_t acl_capped_product(int64_t a, int64_t b)
{
    return b != 0 && a > INT64_MAX / b ? INT64_MAX : a * b;
}

bool acl_infer_same(acl_node *node, acl_report *report)
{
    (void)report;
    *acl_node_output(node, 0) = *acl_node_input(node, 0);
    return true;
}

double acl_load_operand(const acl_node *node, const acl_data *data, size_t operand, int64_t index,
                        double absent)
{
    const acl_desc *desc = acl_node_input(node, operand);
    return desc ? acl_load(desc, data->inputs[operand], index) : absent;
}

double acl_reads_whole_operand(const acl_node *node)
{
    return (double)acl_desc_count(acl_node_input(node, 0));
}

bool acl_permute_any(acl_node *node, const int *perm, int rank)
{
    (void)node;
    (void)perm;
    (void)rank;
    return true;
}

bool acl_permute_axis(acl_node *node, const int *perm, int rank)
{
    int added_axes = rank - acl_node_input(node, 0)->rank;
    if (added_axes < 0)
        return false;
    int axis = added_axes + acl_node_axis(node);
    for (int i = 0; i < rank; i++) {
        if (perm[i] == axis) {
            acl_node_set_int(node, "axis", i);
            return true;
        }
    }
    return false;
}

bool acl_permute_spatial(acl_node *node, const int *perm, int rank)
{
    if (rank < 3 || rank != acl_node_input(node, 0)->rank || perm[0] != 0)
        return false;

    /* All axes but the batch rotate by one place: to the right if the channels are last. */
    bool channels_last = acl_node_channels_last(node);
    int turn = channels_last ? rank - 2 : 1;
    for (int i = 1; i < rank; i++)
        if (perm[i] != 1 + (i - 1 + turn) % (rank - 1))
            return false;
    acl_node_set_choice(node, "layout", channels_last ? ACL_NCHW : ACL_NHWC);
    return true;
}
