/* The families of the f16 kernels: mostly the cases of f32, in the other type. */

#include <string.h>

#include "tests/cpu/generate.h"

static acl_phrase halved(const char *name, acl_random *random)
{
    acl_phrase text = case_of_family(name, random);
    for (char *type; (type = strstr(text.text, "f32"));) {
        type[1] = '1';
        type[2] = '6';
    }
    return text;
}

#define HALVED(family)                                                                             \
    static acl_phrase family(acl_random *random)                                                   \
    {                                                                                              \
        return halved(#family, random);                                                            \
    }

HALVED(conv)
HALVED(conv_1x1)
HALVED(conv_grouped)
HALVED(conv_depthwise)
HALVED(fully_connected)
HALVED(matmul)
HALVED(max_pool)
HALVED(avg_pool)
HALVED(global_avg_pool)
HALVED(activation)
HALVED(binary)

static acl_phrase arithmetic(acl_random *random)
{
    const int rows = BETWEEN(1, 9), columns = awkward(random, 70);
    const char *op = WORD("add", "sub", "mul", "div", "min", "max", "prelu");
    return acl_phrase_of("%s | wild:f16[%d,%d] wild:f16[%d]", op, rows, columns,
                         ONE_IN(3) ? 1 : columns);
}

/* With every term positive, a sum that stayed in f16 would stop growing at 2048. */
static acl_phrase long_sum(acl_random *random)
{
    const int rows = BETWEEN(1, 7), columns = awkward(random, 40), depth = BETWEEN(3000, 9000);
    switch (BETWEEN(0, 3)) {
    case 0:
        return acl_phrase_of("matmul | positive:f16[%d,%d] positive:f16[%d,%d]", rows, depth, depth,
                             columns);
    case 1:
        return acl_phrase_of("conv layout=nhwc | positive:f16[1,3,%d,%d] "
                             "const:positive:f16[%d,%d,3,3] ~",
                             rows + 2, depth / 9, columns, depth / 9);
    case 2: /* many runs, each too short to be carried by itself */
        return acl_phrase_of("conv layout=nhwc | positive:f16[1,%d,%d,3] "
                             "const:positive:f16[%d,3,%d,3] ~",
                             depth / 9, rows + 2, columns, depth / 9);
    default: /* more pixels than a half can count */
        return acl_phrase_of("global_avg_pool layout=nhwc | positive:f16[1,260,260,%d]", rows);
    }
}

/* A half's last place is up to 1e-3 of it. A tolerance of 1e-9 is exact but for the bits of NaN. */
/* Enough channels and filters for Winograd's transforms to pay. */
static acl_phrase wide_3x3(acl_random *random)
{
    const int side = NUMBER(8, 11), channels = NUMBER(80, 99), filters = NUMBER(96, 107);
    return acl_phrase_of("conv layout=nhwc pad=1 | f16[1,%d,10,%d] const:f16[%d,%d,3,3] f16[%d]",
                         side, channels, filters, channels, filters);
}

/* A pixel of -500 would leave its rounding errors all over its tile. The weights are positive so
 * that its terms do not cancel, which triples the ordinary errors of the transforms. */
static acl_phrase outlier_3x3(acl_random *random)
{
    const int side = NUMBER(8, 11), channels = NUMBER(80, 99), filters = NUMBER(96, 107);
    return acl_phrase_of("conv layout=nhwc pad=1 activation=relu | nodata=%s:f16[1,%d,10,%d] "
                         "const:positive:f16[%d,%d,3,3] f16[%d]",
                         WORD("nan", "inf", "-500", "-9999"), side, channels, filters, channels,
                         filters);
}

static acl_phrase glu(acl_random *random)
{
    acl_phrase text = acl_phrase_of("glu gate=%s |", WORD("silu", "gelu", "relu"));
    const int rows = awkward(random, 9);
    add_tensor(&text, "f16", (int[]){rows, 2 * awkward(random, 300)}, 2);
    return text;
}

const case_family f16_families[] = {
    {"f16_conv", conv, 60, 3e-3, 1, {"f16 indirect gemm"}},
    {"f16_conv_1x1", conv_1x1, 20, 3e-3, 1, {"f16 gemm"}},
    {"f16_conv_3x3", wide_3x3, 2, 3e-3, 1, {"f16 winograd F(2,3)"}},
    {"f16_outlier_3x3", outlier_3x3, 8, 1e-2, 1, {"f16 winograd F(2,3)"}},
    {"f16_conv_grouped", conv_grouped, 50, 3e-3, 1, {"f16 lanewise groups", "f16 indirect gemm"}},
    {"f16_depthwise", conv_depthwise, 80, 3e-3, 1, {"f16 sliding", "f16 lanewise depthwise"}},
    {"f16_dense", fully_connected, 60, 3e-3, 1, {"f16 gemm"}},
    {"f16_matmul", matmul, 40, 3e-3, 1, {"f16 gemm"}},
    {"f16_long_sum", long_sum, 20, 1.1e-3, 0, {"f16 gemm", "f16 indirect gemm", "f16 box mean"}},
    {"f16_max_pool", max_pool, 30, 1e-9, 0, {"f16 box maximum"}},
    {"f16_avg_pool", avg_pool, 30, 1e-3, 1e-3, {"f16 box mean"}},
    {"f16_global_pool", global_avg_pool, 15, 1e-3, 1e-3, {"f16 box mean"}},
    {"f16_activation", activation, 60, 1e-3, 1e-3, {"f16 activation"}},
    {"f16_glu", glu, 20, 3e-3, 0.25, {"f16 gated rows"}},
    {"f16_binary", binary, 60, 1.5e-3, 0.25, {"f16 broadcast"}},
    {"f16_arithmetic", arithmetic, 60, 1e-9, 0, {"f16 broadcast"}},
    {0},
};
