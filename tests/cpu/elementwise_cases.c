/* The families of random cases for functions of one element, casts and broadcasts. */

#include <string.h>

#include "ops/registry.h"
#include "tests/cpu/generate.h"

static acl_phrase on_a_vector(acl_random *random, const char *op, const char *kind)
{
    return acl_phrase_of("%s | %s[%d]", op, kind, awkward(random, some_size(random)));
}

static acl_phrase exact_function(acl_random *random)
{
    const char *op = WORD("abs", "neg", "sign", "floor", "ceil", "round", "sqrt", "reciprocal");
    return on_a_vector(random, op, WORD("wild:f32", "halves:f32"));
}

static acl_phrase curve(acl_random *random)
{
    const char *op = WORD("exp", "log", "erf", "softplus", "softsign", "mish", "elu alpha=0.7",
                          "celu alpha=2", "selu");
    return on_a_vector(random, op, "wild:f32");
}

static acl_phrase wave(acl_random *random)
{
    const char *op = WORD("sin", "cos");
    return on_a_vector(random, op, WORD("wild:f32", "wide:f32", "halves:f32"));
}

static acl_phrase tangent(acl_random *random)
{
    return on_a_vector(random, "tan", WORD("wild:f32", "wide:f32"));
}

/* Any operator of ops/math/unary.c, so that a new one needs no line here. The circular functions
 * have zeros away from 0, and so a floor of their own. */
static acl_phrase any_function(acl_random *random)
{
    int count = 1;
    while (acl_op_at((size_t)count))
        count++;
    for (;;) {
        const acl_op *op = acl_op_at((size_t)BETWEEN(0, count - 1));
        if (op->infer == acl_op_abs.infer && op != &acl_op_sin && op != &acl_op_cos &&
            op != &acl_op_tan)
            return on_a_vector(random, op->name, "wild:f32");
    }
}

#define INTEGER_TYPE WORD("i8", "u8", "i16", "u16", "i32", "u32", "i64")
#define ANY_TYPE WORD("f32", "f64", "f16", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "bool")

static acl_phrase cast(acl_random *random)
{
    const char *from = ANY_TYPE, *to = ANY_TYPE, *range = WORD("wild:", "halves:");
    if (strcmp(from, "f64") == 0 && strcmp(to, "f16") == 0)
        to = "f32";
    if (strcmp(from, "f16") == 0 && strcmp(to, "f16") == 0) /* a NaN need not keep its bits */
        range = "wide:";
    return on_a_vector(random, acl_phrase_of("cast to=%s", to).text,
                       acl_phrase_of("%s%s", from[0] == 'f' ? range : "", from).text);
}

static acl_phrase plain_function(acl_random *random)
{
    if (ONE_IN(3)) {
        const char *op =
            WORD("abs", "neg", "sign", "floor", "ceil", "round", "sqrt", "reciprocal", "relu6");
        return on_a_vector(random, op, WORD("wild:f64", "halves:f64"));
    }
    const char *op = WORD("abs", "neg", "sign", "floor", "ceil", "round", "not", "relu",
                          "clip min=-7.5 max=100");
    return on_a_vector(random, op, strcmp(op, "not") == 0 && ONE_IN(3) ? "bool" : INTEGER_TYPE);
}

static acl_phrase bounded(acl_random *random)
{
    const char *type = ONE_IN(2) ? INTEGER_TYPE : WORD("wild:f32", "wild:f64");
    acl_phrase text = on_a_vector(random, "clip", type);
    acl_phrase_append(&text, " %s[] %s[]", type, type);
    return text;
}

static acl_phrase curve_of_doubles(acl_random *random)
{
    const char *op = WORD("exp", "log", "sigmoid", "tanh", "sin", "cos", "erf", "gelu", "elu");
    return on_a_vector(random, op, WORD("wild:f64", "wide:f64", "halves:f64"));
}

/* Operands that broadcast, often with a short last axis. */
static acl_phrase broadcast(acl_random *random, const char *op, const char *const *kinds, int count)
{
    const int rank = BETWEEN(1, 4);
    const bool is_short = rank > 1 && ONE_IN(2), is_one_way = strcmp(op, "prelu") == 0;
    int shape[4];
    random_shape(random, shape, rank - is_short, some_size(random) / (is_short ? 4 : 1));
    if (is_short)
        shape[rank - 1] = NUMBER(2, 3, 4, 5, 12, 17);

    acl_phrase text = acl_phrase_of("%s |", op);
    for (int operand = 0; operand < count; operand++) {
        const bool is_whole = is_one_way && operand == 0;
        const int dropped = !is_whole && ONE_IN(4) ? BETWEEN(0, rank) : 0;
        int own[4];
        for (int i = 0; i < rank; i++)
            own[i] = !is_whole && ONE_IN(3) ? 1 : shape[i];
        add_tensor(&text, kinds[operand], own + dropped, rank - dropped);
    }
    return text;
}

static acl_phrase arithmetic(acl_random *random)
{
    const char *op = WORD("add", "mul", "sub", "div", "min", "max", "prelu");
    return broadcast(random, op, (const char *[]){"wild:f32", "wild:f32"}, 2);
}

static acl_phrase comparison(acl_random *random)
{
    const char *op = WORD("equal", "not_equal", "less", "less_equal", "greater", "greater_equal");
    const char *kind =
        WORD("wild:f32", "wild:f64", "index:i8", "u8", "index:i32", "u32", "index:i64");
    return broadcast(random, op, (const char *[]){kind, kind}, 2);
}

static acl_phrase on_f16_bits(acl_random *random)
{
    if (ONE_IN(3))
        return on_a_vector(random, "abs", "wide:f16");
    const char *op = WORD("equal", "not_equal");
    return broadcast(random, op, (const char *[]){"wild:f16", WORD("wild:f16", "0:f16", "inf:f16")},
                     2);
}

/* No divisor is checked here, so zeros reach the kernels. */
static acl_phrase plain_arithmetic(acl_random *random)
{
    if (ONE_IN(4)) {
        const char *op = WORD("add", "mul", "sub", "div", "min", "max", "prelu", "mod");
        return broadcast(random, op, (const char *[]){"wild:f64", "wild:f64"}, 2);
    }
    const char *op = WORD("add", "mul", "sub", "div", "min", "max", "mod", "mod fmod=true", "pow",
                          "and", "or", "xor", "shift_left", "shift_right");
    const char *type = INTEGER_TYPE, *range = WORD("", "extreme:", "index:");
    const acl_phrase a = acl_phrase_of("%s%s", range, type);
    const acl_phrase b = acl_phrase_of("%s%s", WORD("", "index:", "within2:"), type);
    return broadcast(random, op, (const char *[]){a.text, b.text}, 2);
}

/* Which no library rounds correctly, so that two of them differ in the last bits. */
static acl_phrase curve_of_two_doubles(acl_random *random)
{
    return broadcast(random, WORD("pow", "atan2"), (const char *[]){"wild:f64", "wild:f64"}, 2);
}

static acl_phrase where(acl_random *random)
{
    const char *kind = WORD("wild:f32", "i32", "u8", "i16", "i64", "wild:f64");
    return broadcast(random, "where", (const char *[]){"bool", kind, kind}, 3);
}

static acl_phrase plain_power(acl_random *random)
{
    const bool is_real = ONE_IN(2);
    acl_phrase text = on_a_vector(random, "pow", is_real ? "wild:f64" : WORD("i32", "index:i64"));
    acl_phrase_append(&text, " %s[]",
                      is_real ? WORD("2:f64", "0.3:f32") : WORD("2:i32", "5:i64", "-1:i32"));
    return text;
}

static acl_phrase power(acl_random *random)
{
    if (ONE_IN(2))
        return broadcast(random, "pow",
                         (const char *[]){"wild:f32", WORD("wild:f32", "halves:f32")}, 2);
    acl_phrase text = on_a_vector(random, "pow", "wild:f32");
    acl_phrase_append(&text, " %s[]",
                      WORD("2:f32", "3:f32", "4:f32", "-1:f32", "0.5:f32", "-0.5:f32", "0:f32",
                           "1:f32", "-3:f32", "2.2:f32", "2:i64", "5:i32"));
    return text;
}

/* A floor of TINY lets through subnormal results alone, which armv7 flushes to zero. */
#define TINY 1e-31

const case_family elementwise_families[] = {
    {"element_exact", exact_function, 80, 0, 0, {"function"}},
    {"element_curve", curve, 100, 1e-6, TINY, {"function"}},
    {"element_wave", wave, 30, 1e-6, 1e-3, {"function"}},
    {"element_any", any_function, 200, 1e-6, TINY, {"function"}},
    {"element_tangent", tangent, 20, 1e-6, 1e-3, {"function"}},
    {"element_plain", plain_function, 150, 0, 0, {"function", "activation"}},
    {"element_bounded", bounded, 40, 0, 0, {"activation"}},
    {"element_f64", curve_of_doubles, 120, 1e-15, 1e-290, {"function", "activation"}},
    {"element_f64_pair", curve_of_two_doubles, 30, 1e-15, 1e-290, {"broadcast"}},
    {"element_integer", plain_arithmetic, 500, 0, 0, {"broadcast"}},
    {"element_raised", plain_power, 30, 2.3e-16, 0, {"one exponent"}},
    {"element_cast", cast, 400, 0, 0, {"conversion"}},
    {"element_binary", arithmetic, 150, 1.2e-7, TINY, {"broadcast"}},
    {"element_compare", comparison, 160, 0, 0, {"broadcast"}},
    {"element_f16_bits", on_f16_bits, 60, 0, 0, {"function", "broadcast"}},
    {"element_where", where, 80, 0, 0, {"broadcast"}},
    {"element_pow", power, 150, 3e-7, TINY, {"broadcast", "one exponent"}},
    {0},
};
