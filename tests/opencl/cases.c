/* The families of random cases for what OpenCL has kernels for and the cpu has not. */

#include "tests/opencl/cases.h"

#include "tests/cpu/generate.h"

#define INTEGER_TYPES "i8", "u8", "i16", "u16", "i32", "u32", "i64"

/* Two operands, of which the second is repeated along one axis, or along none. */
static acl_phrase on_a_pair(acl_random *random, const char *op, const char *kind)
{
    const int rows = awkward(random, 9), columns = awkward(random, 40), repeated = BETWEEN(0, 2);
    return acl_phrase_of("%s | %s[%d,%d] %s[%d,%d]", op, kind, rows, columns, kind,
                         repeated == 0 ? 1 : rows, repeated == 1 ? 1 : columns);
}

static acl_phrase integer_pair(acl_random *random)
{
    const char *op =
        WORD("add", "mul", "sub", "div", "min", "max", "pow", "prelu", "mod", "mod fmod=true",
             "equal", "less", "less_equal", "greater", "greater_equal", "and", "or", "xor");
    return on_a_pair(random, op, WORD(INTEGER_TYPES));
}

static acl_phrase integer_alone(acl_random *random)
{
    const char *to = WORD(INTEGER_TYPES, "bool", "f16"), *from = WORD(INTEGER_TYPES, "bool");
    const acl_phrase op = ONE_IN(3) ? acl_phrase_of("not") : acl_phrase_of("cast to=%s", to);
    return acl_phrase_of("%s | %s[%d]", op.text, from, awkward(random, 300));
}

static acl_phrase float_remainder(acl_random *random)
{
    const char *op = WORD("mod", "mod fmod=true");
    return on_a_pair(random, op, WORD("wild:f32", "halves:f32"));
}

static acl_phrase transpose_1xw(acl_random *random)
{
    const int height = awkward(random, 20), width = awkward(random, 40);
    return acl_phrase_of("transpose_1xw | %s[%d,%d]", WORD("f32", "u8", "i16", "i64"), height,
                         width);
}

const case_family opencl_families[] = {
    {"integer_pair", integer_pair, 200},
    {"integer_alone", integer_alone, 100},
    {"float_remainder", float_remainder, 30, 1.2e-7, 1e-31},
    {"transpose_1xw", transpose_1xw, 40},
    {0},
};
