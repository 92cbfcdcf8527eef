/* ONNX's operators on codes of under a byte: Pack, Unpack, and the blocks of GGUF's formats. */

#include <inttypes.h>
#include <string.h>

#include "formats/onnx/table.h"

/* ---- Pack and Unpack ------------------------------------------------------------------------- */

/* These work on the last axis, in i64. */
static const char *const packing_functions[] = {
    /* It is its own inverse. */
    ("swap_last(x) = all = iota(rank(x)); own = axis_of(x, axis);"
     "transpose(x, where(all == own, all[-1], where(all == all[-1], own, all)))"),
    "divide_up(a, b) = (a + b - 1) / b",
    "lengthen(x, length) = pad(x, pads: [0, length - shape(x)[-1]], axes: -1)",
    "total(x) = reduce_sum(x, -1, keep_dims: 0)",
    /* Reads a stream of fields of `old` bits as `count` fields of `new` bits. Each of those is the
     * sum of the few old ones that it overlaps, shifted into place. */
    ("regroup(x, old, new, count) = first = unsqueeze(iota(count) * new, 1);"
     "span = divide_up(new - 1, old) + 1; sources = first / old + iota(span);"
     "parts = gather(lengthen(x, count * new / old + span), sources, axis: -1);"
     "shift = sources * old - first;"
     "total(parts << max(shift, 0) >> max(-shift, 0)) & (1 << new) - 1"),
    NULL,
};

/* Sets `radix`, `group_size`, the `powers` of a group's digits and its `width` in bits. */
static void bind_code(acl_onnx_call *call)
{
    call->functions = packing_functions;
    const bool has_bits = acl_onnx_take(call, "bits");
    const int64_t bits = acl_onnx_take_int(call, "bits", 0);
    int64_t radix = acl_onnx_take_int(call, "radix", 0);
    int64_t digits = acl_onnx_take_int(call, "group_size", 0);
    if (has_bits) {
        radix = bits >= 1 && bits <= 8 && radix == 0 && digits == 0 ? 1 << bits : 0;
        digits = 1;
    }
    int64_t powers[64] = {1};
    bool suits = radix >= 2 && radix <= 256 && digits >= 1;
    for (int64_t i = 0; suits && i < digits; i++) {
        suits = powers[i] <= INT64_MAX / radix;
        powers[i + 1] = suits ? powers[i] * radix : 0;
    }
    if (!suits) {
        acl_onnx_refuse(call,
                        "it needs either 'bits', from 1 to 8, or a 'radix' from 2 to 256 and a "
                        "'group_size' whose power is below 2^63");
        return;
    }
    int64_t width = 0;
    while ((powers[digits] - 1) >> width)
        width++;
    acl_onnx_let_int(call, "radix", radix);
    acl_onnx_let_int(call, "group_size", digits);
    acl_onnx_let_int(call, "width", width);
    acl_onnx_let_ints(call, "powers", (acl_ints){powers, (size_t)digits});
}

void acl_onnx_pack(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, axis: -1");
    bind_code(call);
    const acl_type type = acl_onnx_take_type_or(call, "output_type", ACL_U8);
    if (type != ACL_U8 && type != ACL_U32)
        acl_onnx_refuse(call, "'output_type' must be uint8 or uint32");
    acl_onnx_bind_type(call, "output_type", ACL_U8);
    acl_onnx_let_int(call, "word", type == ACL_U8 ? 8 : 32);
    acl_onnx_result(
        call, 0,
        "x = i64(swap_last(x)); groups = divide_up(shape(x)[-1], group_size);"
        "x = view(lengthen(x, groups * group_size), [shape(x)[:-1], groups, group_size]);"
        "words = regroup(total(x * powers), width, word, divide_up(groups * width, word));"
        "swap_last(cast(words, to: output_type))");
}

/* Only a byte turns 256 into 0. */
void acl_onnx_unpack(acl_onnx_call *call)
{
    acl_onnx_bind(call, "x, count, axis: -1");
    bind_code(call);
    acl_onnx_result(
        call, 0,
        "word = where(i64(cast(256, x)) == 0, 8, 32);"
        "count = scalar(count); groups = divide_up(count, group_size);"
        "x = ensure_shape(x, shape_with(x, axis, divide_up(groups * width, word)));"
        "digits = unsqueeze(regroup(i64(swap_last(x)), word, width, groups), -1) / powers % radix;"
        "digits = view(digits, [shape(digits)[:-2], groups * group_size]);"
        "swap_last(cast(lengthen(digits, count), to: 'u8'))");
}

/* ---- DequantizePacked ------------------------------------------------------------------------ */

/* These give a row for each of the `n` blocks. */
static const char *const block_functions[] = {
    "bytes(start, count) = cut(blocks, 1, start, start + count)",
    "signed(start, count) = f32(bitcast(bytes(start, count), 'i8'))",
    "half(start) = f32(unsqueeze(bitcast(bytes(start, 2), 'f16'), 1))",
    /* Each `run` of bytes gives the lowest field of each, then the next, and so on. */
    ("fields(start, count, width, run) = shifts = unsqueeze(iota(8 / width) * width, 1);"
     "runs = view(bytes(start, count), [n, count / run, 1, run]);"
     "codes = runs >> cast(shifts, runs) & cast((1 << width) - 1, runs);"
     "f32(view(codes, [n, count * 8 / width]))"),
    /* Each of a block's scales serves an equal share of its elements. */
    "shares(q, like) = view(q, [shape(like), shape(q)[1] / shape(like)[1]])",
    "scaled(q, scales) = shares(q, scales) * unsqueeze(scales, 2)",
    "affine(q, scales, offsets) = scaled(q, scales) - unsqueeze(offsets, 2)",
    /* Eight numbers of 6 bits: four in whole bytes, and four that are split. */
    ("six_bits(start, low) = b = bytes(start, 4);"
     "f32(concat(b & 63, low | b >> 6 << 4, axis: 1))"),
    ("k_affine(q) = affine(q, half(0) * six_bits(4, bytes(12, 4) & 15),"
     "                     half(2) * six_bits(8, bytes(12, 4) >> 4))"),
    ("nonlinear(q) = f32([-127, -104, -83, -65, -49, -35, -22, -10,"
     "                    1, 13, 25, 38, 53, 69, 89, 113])[i64(q)]"),
    NULL,
};

static const struct {
    const char *name;
    int elements, bytes;
    const char *formula;
} block_formats[] = {
    {"gguf:q4_0", 32, 18, "half(0) * (fields(2, 16, 4, 16) - 8)"},
    {"gguf:q4_1", 32, 20, "half(0) * fields(4, 16, 4, 16) + half(2)"},
    {"gguf:q5_0", 32, 22, "half(0) * (fields(6, 16, 4, 16) + 16 * fields(2, 4, 1, 1) - 16)"},
    {"gguf:q5_1", 32, 24, "half(0) * (fields(8, 16, 4, 16) + 16 * fields(4, 4, 1, 1)) + half(2)"},
    {"gguf:q8_0", 32, 34, "half(0) * signed(2, 32)"},
    {"gguf:q8_1", 32, 36, "half(0) * signed(4, 32)"},
    {"gguf:q2_k", 256, 84,
     "s = bytes(0, 16);"
     "affine(fields(16, 64, 2, 32), half(80) * f32(s & 15), half(82) * f32(s >> 4))"},
    {"gguf:q3_k", 256, 110,
     "scaled(fields(32, 64, 2, 32) + 4 * fields(0, 32, 1, 32) - 4,"
     "       half(108) * (fields(96, 8, 4, 8) + 16 * fields(104, 4, 2, 4) - 32))"},
    {"gguf:q4_k", 256, 144, "k_affine(fields(16, 128, 4, 32))"},
    {"gguf:q5_k", 256, 176, "k_affine(fields(48, 128, 4, 32) + 16 * fields(16, 32, 1, 32))"},
    {"gguf:q6_k", 256, 210,
     "scaled(fields(0, 128, 4, 64) + 16 * fields(128, 64, 2, 32) - 32,"
     "       half(208) * signed(192, 16))"},
    {"gguf:q8_k", 256, 292, "unsqueeze(bitcast(bytes(0, 4), 'f32'), 1) * signed(4, 256)"},
    {"gguf:iq4_nl", 32, 18, "half(0) * nonlinear(fields(2, 16, 4, 16))"},
    {"gguf:iq4_xs", 256, 136,
     "scaled(nonlinear(fields(8, 128, 4, 16)),"
     "       half(0) * (fields(4, 4, 4, 1) + 16 * fields(2, 2, 2, 1) - 32))"},
    {"gguf:tq2_0", 256, 66, "half(64) * (fields(0, 64, 2, 32) - 1)"},
    {"gguf:mxfp4", 32, 17,
     "doubled = [0, 1, 2, 3, 4, 6, 8, 12];"
     "pow(2.0, f32(bytes(0, 1)) - 128) * f32([doubled, -doubled])[i64(fields(1, 16, 4, 16))]"},
    {"gguf:q1_0", 128, 18, "half(0) * (2 * fields(2, 16, 1, 1) - 1)"},
    {"gguf:q2_0", 64, 18, "half(0) * (fields(2, 16, 2, 1) - 1)"},
};

void acl_onnx_dequantize_packed(acl_onnx_call *call)
{
    const char *names[ACL_COUNT(block_formats) + 1] = {0};
    for (size_t i = 0; i < ACL_COUNT(block_formats); i++)
        names[i] = block_formats[i].name;
    call->functions = block_functions;
    acl_onnx_bind(call, "x, shape: []");
    acl_onnx_bind_type(call, "output_dtype", ACL_F32);
    if (!acl_onnx_take(call, "format"))
        acl_onnx_refuse(call, "it lacks 'format'");
    const int format = acl_onnx_bind_choice(call, "format", names);
    const int elements = block_formats[format].elements;
    const acl_ints shape = acl_onnx_take_ints(call, "shape");
    bool suits = shape.count > 0 && shape.items[shape.count - 1] % elements == 0;
    for (size_t i = 0; i < shape.count; i++)
        suits &= shape.items[i] >= 0;
    if (!suits && !call->refused)
        acl_onnx_refuse(call, "'shape' is %s, but must be extents that end in a multiple of %d",
                        acl_phrase_ints(shape.items, shape.count).text, elements);

    acl_onnx_let_int(call, "elements", elements);
    acl_onnx_let_int(call, "block_bytes", block_formats[format].bytes);
    acl_onnx_compute(call, "n = product(shape) / elements;"
                           "blocks = view(ensure_shape(x, [n * block_bytes]), [n, block_bytes])");
    acl_onnx_let(call, "y", acl_onnx_compute(call, block_formats[format].formula));
    acl_onnx_result(call, 0, "cast(view(y, shape), to: output_dtype)");
}
