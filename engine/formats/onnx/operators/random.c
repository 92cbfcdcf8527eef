/* ONNX's random operators, all from random_normal and random_uniform. */

#include <math.h>
#include <string.h>

#include "formats/onnx/table.h"

/* ONNX's seeds are floats, and nearly always whole numbers. */
static void copy_seed(acl_onnx_call *call)
{
    const float seed = (float)acl_onnx_take_float(call, "seed", 0);
    int32_t bits;
    memcpy(&bits, &seed, sizeof bits);
    acl_import_int(call->node, "seed",
                   seed == truncf(seed) && fabsf(seed) < 0x1p62F ? (int64_t)seed : bits);
}

/* RandomNormal and RandomUniform, and the forms that take their shape from an input. */
void acl_onnx_random(acl_onnx_call *call)
{
    static const int64_t zero = 0; /* in any type */
    copy_seed(call);
    const bool is_like = acl_ends_with(call->source->op_type, "Like");
    acl_onnx_item *like = is_like ? acl_onnx_take_input(call, 0) : NULL;
    if (is_like && !acl_onnx_take(call, "dtype")) {
        acl_onnx_add_operand(call, like);
        return;
    }
    const acl_desc scalar = {.type = acl_onnx_take_type_or(call, "dtype", ACL_F32)};
    acl_onnx_add_operand(call, acl_onnx_constant(call, scalar, &zero));
    if (!is_like) {
        acl_import_ints(call->node, "shape", acl_onnx_take_ints(call, "shape"));
        return;
    }
    acl_node *waiting = call->node;
    acl_onnx_item *shape = acl_onnx_step(call, "shape", like, NULL);
    call->node = waiting;
    acl_onnx_set_from(call, "shape", shape);
}

void acl_onnx_bernoulli(acl_onnx_call *call)
{
    acl_onnx_item *chance = acl_onnx_take_input(call, 0);
    copy_seed(call);
    acl_onnx_then(call, "less");
    acl_onnx_add_operand(call, chance);
    acl_onnx_then(call, "cast");
    if (acl_onnx_take(call, "dtype"))
        acl_import_word(call->node, "to",
                        acl_type_name(acl_onnx_take_type_or(call, "dtype", ACL_F32)));
    else
        acl_onnx_add_operand(call, chance);
}

/* A sample is the first class whose cumulative probability is above a uniform number. That is
 * scaled by their last, so that rounding cannot leave it above them all. */
void acl_onnx_multinomial(acl_onnx_call *call)
{
    acl_onnx_begin_on(call, "softmax",
                      acl_onnx_cast_step(call, acl_onnx_take_input(call, 0), ACL_F32));
    acl_import_int(call->node, "axis", 1);
    acl_onnx_then(call, "cumsum");
    acl_import_int(call->node, "axis", 1);
    acl_onnx_item *cumulative = acl_onnx_unsqueezed(call, acl_onnx_end_step(call), 1);
    acl_onnx_item *total = acl_onnx_gathered(call, cumulative, acl_onnx_integer(call, -1, 1), 2);

    const int64_t shape[] = {1, acl_onnx_take_int(call, "sample_size", 1), 1};
    acl_onnx_begin_on(call, "expand", total);
    acl_import_ints(call->node, "shape", (acl_ints){shape, ACL_COUNT(shape)});
    acl_onnx_then(call, "random_uniform");
    copy_seed(call);
    acl_onnx_then(call, "mul");
    acl_onnx_add_operand(call, total);
    acl_onnx_then(call, "less");
    acl_onnx_add_operand(call, cumulative);

    acl_onnx_begin_on(call, "arg_max", acl_onnx_cast_step(call, acl_onnx_end_step(call), ACL_U8));
    acl_import_int(call->node, "axis", 2);
    acl_import_int(call->node, "keep_dims", false);
    acl_import_out(call->node, &(acl_desc){.type = acl_onnx_take_type_or(call, "dtype", ACL_I32)});
}
