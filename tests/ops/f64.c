/* Every operator that takes floats computes f64 in double.
 *
 * Operands go a few steps along a line, each step far too small for f32 to tell. On so short a
 * stretch a result is linear: its second differences are roundings, and its first are not. A number
 * that went through f32 would stand still or jump, and an operator that read f64 as another type
 * would not agree with its own f32 run. */

#include <math.h>

#include "base/element.h"
#include "base/random.h"
#include "ops/registry.h"
#include "tests/ops/expect.h"

TestSuite(op_f64, .fini = release_nodes);

/* `operands` has T for the float type. Those without elements get random ones. */
typedef struct row {
    const char *ops, *settings, *operands;
} row;

#define IMAGE "T[1,4,3,3]"
#define SEQUENCE "T[3,1,2]; "

static const row rows[] = {
    {"abs acos asin asinh atan atanh cos cosh erf exp expm1 log log1p neg reciprocal sin sinh sqrt "
     "tan softplus softsign mish elu celu selu relu relu6 clip leaky_relu sigmoid tanh silu "
     "hard_sigmoid hard_swish gelu softmax log_softmax identity flatten squeeze transpose trilu "
     "det lp_norm unique reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_l1 "
     "reduce_l2 reduce_sum_square global_avg_pool global_max_pool rms_norm layer_norm "
     "instance_norm",
     "", IMAGE},
    {"acosh", "", "T[2] = 1.5 3"},
    {"add sub mul div min max pow mod atan2 prelu matmul concat", "", IMAGE ";" IMAGE},
    {"where", "", "bool[2] = 0 1; T[2]; T[2]"},
    {"cumsum cumprod log_cumsum_exp", "axis=1", IMAGE},
    {"top_k", "k=2", IMAGE},
    {"fft", "", "T[5,2]"},
    {"avg_pool max_pool lp_pool", "kernel=2", IMAGE},
    {"lrn", "size=3", IMAGE},
    {"group_norm channel_shuffle", "groups=2", IMAGE},
    {"batch_norm", "", IMAGE "; T[4]; T[4]; T[4]; T[4]"},
    {"conv", "activation=tanh", IMAGE "; T[2,4,2,2]; T[2]"},
    {"conv_transpose", "", IMAGE "; T[4,2,2,2]; T[2]"},
    {"fully_connected", "", "T[2,3]; T[4,3]; T[4]"},
    {"attention", "", "T[1,2,3,4]; T[1,2,3,4]; T[1,2,3,4]; T[3,3]"},
    {"rnn", "", SEQUENCE "T[1,2,2]; T[1,2,2]; T[1,4]"},
    {"gru", "", SEQUENCE "T[1,6,2]; T[1,6,2]; T[1,12]"},
    {"lstm", "", SEQUENCE "T[1,8,2]; T[1,8,2]; T[1,16]"},
    {"resize", "sizes=1,4,5,7 mode=cubic", IMAGE},
    {"grid_sample", "", IMAGE "; T[1,2,2,2]"},
    {"roi_align roi_pool", "size=2", IMAGE "; T[1,4] = 0.1 0.2 1.7 1.9; i32[1] = 0"},
    {"pad", "pads=1,1", "T[2]; T[]"},
    {"compress", "", "T[2]; bool[2] = 0 1"},
    {"glu", "", "T[2,4]"},
    {"update_cache", "", "T[1,3,2]; T[1,1,2]; i32[1] = 1"},
    {"gather gather_elements gather_nd", "", "T[2]; i32[1] = 1"},
    {"scatter_elements", "reduction=mean", "T[2]; i32[2] = 1 1; T[2]"},
    {"scatter_nd", "reduction=mul", "T[2]; i32[2,1] = 1 1; T[2]"},
    {"reshape ensure_shape expand", "shape=2", "T[2]"},
    {"unsqueeze", "axes=0", "T[2]"},
    {"split", "", "T[2,2]"},
    {"slice", "starts=1 ends=3", "T[4]"},
    {"tile", "repeats=2", "T[2]"},
    {"depth_to_space space_to_depth space_to_batch batch_to_space", "block=2", "T[4,4,2,2]"},
    {"rotary_embedding", "", "T[2,5]; T[2]; T[2]"},
    {"col2im", "size=3 kernel=2", "T[1,2,2]"},
};

/* Their results are steps, follow from no operand's elements, or are shaped by the type's size. */
static const char not_linear[] =
    "transpose_1xw floor ceil round sign equal not_equal less less_equal greater greater_equal "
    "arg_max arg_min "
    "non_zero cast bitcast range mel_filters random_normal random_uniform shape size ";

/* Returns the node, evaluated so many steps along the line. */
static const acl_value *run(const char *op, const row *test_row, const char *type, int steps)
{
    acl_phrase operands = {0};
    for (const char *at = test_row->operands; *at; at++)
        acl_phrase_append(&operands, "%s", *at == 'T' ? type : (char[]){*at, '\0'});
    test_node *test = node_of(op, test_row->settings, operands.text);
    acl_random random = {1};
    for (size_t i = 0; i < test->node->inputs.count; i++) {
        acl_value *operand = acl_node_value(test->node, i);
        if (!acl_type_is_float(operand->desc.type))
            continue;
        void *data = acl_allocate_buffer(test->arena, (uint64_t)acl_desc_bytes(&operand->desc));
        for (int64_t k = 0; k < acl_desc_count(&operand->desc); k++) {
            const double start = operand->data ? acl_load(&operand->desc, operand->data, k)
                                               : acl_random_float(&random, 0.1F, 0.9F);
            acl_store(&operand->desc, data, k,
                      start + steps * 1e-9 * acl_random_float(&random, 1, 2));
        }
        operand->data = data;
    }
    cr_assert(test_node_check(test), "%s: %s", op, test_node_error(test));
    test_node_evaluate(test);
    return test->node->outputs.items[0];
}

static double at(const acl_value *value, int64_t index)
{
    return acl_load(&value->desc, value->data, index);
}

static void expect_precise(const char *op, const row *test_row)
{
    const acl_value *rough = run(op, test_row, "f32", 0), *first = run(op, test_row, "f64", 0);
    const acl_value *second = run(op, test_row, "f64", 1), *third = run(op, test_row, "f64", 2);
    cr_assert_eq(first->desc.type, ACL_F64, "%s", op);
    for (int64_t i = 0; i < acl_desc_count(&first->desc); i++) {
        const double size = fabs(at(first, i)) + 1, step = at(second, i) - at(first, i);
        cr_assert(fabs(at(first, i) - at(rough, i)) < 1e-5 * size, "%s differs from f32", op);
        cr_assert(step != 0 || at(first, i) == 0, "%s stands still", op);
        cr_assert(fabs(at(third, i) - at(second, i) - step) < 1e-13 * size, "%s jumps", op);
    }
}

static bool lists(const char *names, const char *name)
{
    for (const char *at = names; (at = strstr(at, name)); at++)
        if ((at == names || at[-1] == ' ') && (at[strlen(name)] == ' ' || !at[strlen(name)]))
            return true;
    return false;
}

Test(op_f64, every_operator_is_far_more_precise_than_f32)
{
    for (size_t i = 0; acl_op_at(i); i++) {
        const acl_op *op = acl_op_at(i);
        bool is_tested = lists(not_linear, op->name);
        const bool takes_f64 = op->operands[0].types & ACL_TYPE_BIT(ACL_F64);
        for (const row *test_row = rows; test_row < rows + ACL_COUNT(rows); test_row++) {
            if (lists(test_row->ops, op->name)) {
                expect_precise(op->name, test_row);
                is_tested = true;
            }
        }
        cr_expect(is_tested || !takes_f64 || op->flags & ACL_OP_CONTROL, "%s needs a row",
                  op->name);
    }
}

#define NEIGHBOURS "f64[2] = 1700000000 1700000030"

Test(op_f64, numbers_that_f32_would_merge_stay_apart)
{
    gives("sub", "", NEIGHBOURS "; f64[] = 1.7e9", "f64[2] = 0 30");
    gives("equal", "", NEIGHBOURS "; f64[] = 1.7e9", "bool[2] = 1 0");
    gives("arg_max", "", NEIGHBOURS, "i64[1] = 1");
    gives("top_k", "k=1", NEIGHBOURS, "f64[1] = 1700000030; i64[1] = 1");
    gives("unique", "", "f64[5] = 1700000030 -0 1700000000 0 -1e300",
          "f64[4] = -1e300 0 1700000000 1700000030");
    gives("non_zero", "", "f64[3] = -0 1e-300 0", "i64[1,1] = 1");
    gives("floor", "", "f64[1] = 1700000030.5", "f64[1] = 1700000030");
    gives("cast", "to=i64", "f64[2] = 9007199254740991 -1e300",
          "i64[2] = 9007199254740991 -9223372036854775808");
    gives("cast", "to=f64", "i64[1] = 9007199254740991", "f64[1] = 9007199254740991");
}

Test(op_f64, attributes_keep_their_digits)
{
    gives("clip", "max=1700000010", NEIGHBOURS, "f64[2] = 1700000000 1700000010");
    gives("add", "activation=clip activation_args=0,1700000010", NEIGHBOURS "; f64[] = 0",
          "f64[2] = 1700000000 1700000010");
    gives("add", "activation=leaky_relu", "f64[] = -1; f64[] = 0", "f64[] = -0.01");
    gives("leaky_relu", "alpha=0.1", "f64[] = -1", "f64[] = -0.1");
    gives("hard_sigmoid", "beta=0.1", "f64[] = 1", "f64[] = 0.3");
    gives("selu", "alpha=0.1 gamma=1e100", "f64[] = -inf", "f64[] = -1e99");
    gives("range", "start=1700000000.1 limit=1700000002", "f64[]",
          "f64[2] = 1700000000.1 1700000001.1");
    gives("random_uniform", "low=1700000030 high=1700000030", "f64[]", "f64[] = 1700000030");
    gives("random_normal", "mean=1700000030 deviation=0", "f64[]", "f64[] = 1700000030");
    gives("rms_norm", "epsilon=0.21", "f64[1] = 1", "f64[1] = 0.90909090909090909");
    gives("rnn", "cell_activation=affine cell_activation_args=0.1 clip=0.7",
          "f64[1,1,1] = 1; f64[1,1,1] = 1; f64[1,1,1] = 1", "f64[1,1,1,1] = 0.07");
}

Test(op_f64, what_is_stated_in_f32_refuses_it)
{
    refuses("quantize", "", "f64[2]; f32[]", "f32 or f16");
    refuses("non_max_suppression", "", "f64[1,2,4]; f64[1,1,2]", "f32 or f16");
    test_node *test = node_of("dequantize", "", "u8[2]; f32[]");
    test->node->out = &(acl_declaration){.has_type = true, .desc.type = ACL_F64};
    expect_refused(test, "follow the node with a `cast` to f64");
}
