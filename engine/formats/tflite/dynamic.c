/* TFLite's operators that search their data, and those that draw random numbers. */

#include "formats/tflite/reader.h"

acl_tflite_tensor *acl_tflite_where(acl_tflite_call *call)
{
    return ACL_TFLITE_OP(call, "transpose", ACL_TFLITE_OP(call, "non_zero", call->in[0]));
}

static void give_indices(acl_tflite_call *call, size_t output, acl_tflite_tensor *indices)
{
    if (output >= call->output_count)
        return;
    const acl_type type = call->out[output]->desc.type;
    acl_tflite_give(call, output, type == ACL_I64 ? indices : acl_tflite_cast(call, indices, type));
}

acl_tflite_tensor *acl_tflite_unique(acl_tflite_call *call)
{
    enum { VALUES, FIRSTS, PLACES, RESULTS };
    acl_tflite_tensor *found = acl_tflite_with(acl_tflite_plain(call), "sorted", false);
    acl_tflite_tensor **results = acl_tflite_results(call, found, RESULTS, false);
    give_indices(call, 1, results[PLACES]);
    return results[VALUES];
}

/* A vector of exactly `length`, with zeros at its end. */
static acl_tflite_tensor *filled_up(acl_tflite_call *call, acl_tflite_tensor *x,
                                    acl_tflite_tensor *length)
{
    acl_tflite_tensor *sides = acl_tflite_vector(call, length->desc.type, (int64_t[]){0, 1}, 2);
    acl_tflite_tensor *padded = acl_tflite_with_from(call, ACL_TFLITE_OP(call, "pad", x), "pads",
                                                     ACL_TFLITE_OP(call, "mul", sides, length));
    acl_tflite_tensor *y = acl_tflite_with(ACL_TFLITE_OP(call, "slice", padded), "starts", 0);
    return acl_tflite_with_from(call, y, "ends", length);
}

/* The outputs are the boxes' indices, in version 5 their scores, and how many there are. */
acl_tflite_tensor *acl_tflite_suppress(acl_tflite_call *call)
{
    enum { BOXES, SCORES, MOST, SIGMA = 5, BOX_COLUMN = 2 };
    static const char *const keys[] = {[MOST] = "max_boxes", "iou", "threshold", "sigma"};
    const bool is_soft = call->row->inputs > SIGMA;
    acl_tflite_tensor *scores = acl_tflite_unsqueeze(call, call->in[SCORES], 0);
    acl_tflite_tensor *kept =
        ACL_TFLITE_OP(call, "non_max_suppression", acl_tflite_unsqueeze(call, call->in[BOXES], 0),
                      acl_tflite_unsqueeze(call, scores, 0));
    for (size_t i = MOST; i < call->row->inputs; i++)
        acl_tflite_with_from(call, kept, keys[i], call->in[i]);
    acl_tflite_tensor **results =
        acl_tflite_results(call, acl_tflite_with(kept, "inclusive", true), 1 + is_soft, false);
    acl_tflite_tensor *indices = acl_tflite_item(call, kept, 1, BOX_COLUMN);
    give_indices(call, 0, filled_up(call, indices, call->in[MOST]));
    if (is_soft)
        acl_tflite_give(call, 1, filled_up(call, results[1], call->in[MOST]));
    give_indices(call, 1 + is_soft, ACL_TFLITE_OP(call, "size", indices));
    return NULL;
}

static acl_tflite_tensor *draw(acl_tflite_call *call, acl_type type, acl_tflite_tensor *shape)
{
    const uint64_t seed =
        acl_flat_unsigned(call->options, 0, 8, 0) ^ acl_flat_unsigned(call->options, 1, 8, 0) << 32;
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, call->row->op, acl_tflite_scalar(call, type, 0));
    return acl_tflite_with_from(call, acl_tflite_with(y, "seed", (int64_t)(seed & INT64_MAX)),
                                "shape", shape);
}

acl_tflite_tensor *acl_tflite_random(acl_tflite_call *call)
{
    return draw(call, call->out[0]->desc.type, call->in[0]);
}

/* The largest of the logits, once Gumbel noise is added, is a sample of their softmax. */
acl_tflite_tensor *acl_tflite_multinomial(acl_tflite_call *call)
{
    acl_tflite_tensor *logits = acl_tflite_unsqueeze(call, call->in[0], 1);
    acl_tflite_tensor *shape = ACL_TFLITE_OP(
        call, "where", acl_tflite_vector(call, ACL_BOOL, (int64_t[]){0, 1, 0}, 3),
        acl_tflite_cast(call, call->in[1], ACL_I64), ACL_TFLITE_OP(call, "shape", logits));
    acl_tflite_tensor *noise =
        ACL_TFLITE_OP(call, "log", draw(call, call->in[0]->desc.type, shape));
    noise = ACL_TFLITE_OP(call, "log", ACL_TFLITE_OP(call, "neg", noise));
    acl_tflite_tensor *y =
        ACL_TFLITE_OP(call, "arg_max", ACL_TFLITE_OP(call, "sub", logits, noise));
    give_indices(call, 0, acl_tflite_with(acl_tflite_with(y, "axis", -1), "keep_dims", false));
    return NULL;
}
