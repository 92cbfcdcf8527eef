/* Turns the text of a case into a node with random operands. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/element.h"
#include "formats/tensors/stored.h"
#include "ops/quant/lowp.h"
#include "tests/cpu/harness.h"

static float wide_number(acl_random *random)
{
    const float mantissa = acl_random_float(random, -1, 1);
    return ldexpf(mantissa, (int)acl_random_int(random, -6, 7));
}

static float wild_number(acl_random *random)
{
    static const float special[] = {0,     -0.0F,  1e-20F,   1e20F,     -1e20F,
                                    3e38F, -3e38F, INFINITY, -INFINITY, NAN};
    if (acl_random_int(random, 0, 15) > 0)
        return wide_number(random);
    return special[acl_random_int(random, 0, ACL_COUNT(special) - 1)];
}

static float some_halves(acl_random *random)
{
    const int64_t most = INT64_C(1) << acl_random_int(random, 2, 34);
    return (float)acl_random_int(random, -most, most) / 2;
}

static void fill_with_extremes(const acl_desc *desc, void *data, acl_random *random)
{
    const int64_t ends[] = {acl_type_lowest(desc->type), acl_type_highest(desc->type)};
    const int64_t highest_in_16 = acl_random_int(random, 1, 15);
    for (int64_t i = 0; i < acl_desc_count(desc); i++)
        acl_store_integer(desc->type, data, i, ends[acl_random_int(random, 0, 15) < highest_in_16]);
}

static void fill_within(const acl_desc *desc, void *data, int64_t most, acl_random *random)
{
    const int64_t centre = desc->quant.count ? desc->quant.zero_points[0] : 0;
    const int64_t low = ACL_MAX(centre - most, acl_type_lowest(desc->type));
    const int64_t high = ACL_MIN(centre + most, acl_type_highest(desc->type));
    for (int64_t i = 0; i < acl_desc_count(desc); i++)
        acl_store_integer(desc->type, data, i, acl_random_int(random, low, high));
}

/* A box in the last three axes: up to `most` long in two of them, and one channel or all. */
static void fill_patch(const acl_desc *desc, void *data, int64_t most, bool is_deep, double value,
                       acl_random *random)
{
    int64_t extents[3], first[3], end[3];
    for (int i = 0; i < 3; i++) {
        extents[i] = i < desc->rank ? desc->shape[desc->rank - 1 - i] : 1;
        first[i] = i == 0 && is_deep ? 0 : acl_random_int(random, 0, extents[i] - 1);
        end[i] = first[i] + (i > 0 ? acl_random_int(random, 1, most) : is_deep ? extents[0] : 1);
    }
    const int64_t image = extents[0] * extents[1] * extents[2];
    const int64_t start = image * acl_random_int(random, 0, acl_desc_count(desc) / image - 1);
    for (int64_t row = first[2]; row < ACL_MIN(end[2], extents[2]); row++)
        for (int64_t column = first[1]; column < ACL_MIN(end[1], extents[1]); column++)
            for (int64_t i = first[0]; i < end[0]; i++)
                acl_store(desc, data, start + (row * extents[1] + column) * extents[0] + i, value);
}

static void add_no_data(const acl_desc *desc, void *data, double value, acl_random *random)
{
    for (int64_t left = acl_random_int(random, 0, 2); left > 0; left--)
        fill_patch(desc, data, 12, true, 0, random);
    for (int64_t left = acl_random_int(random, 1, 3); left > 0; left--) {
        const bool is_region = acl_random_int(random, 0, 2) == 0;
        fill_patch(desc, data, is_region ? 20 : 1, is_region, value, random);
    }
}

static void add_spikes(const acl_desc *desc, void *data, acl_random *random)
{
    for (int64_t left = acl_random_int(random, 1, 3); left > 0; left--) {
        const int64_t size = acl_type_highest(desc->type) - acl_random_int(random, 0, 2000);
        const int64_t at = acl_random_int(random, 0, acl_desc_count(desc) - 1);
        acl_store_integer(desc->type, data, at, acl_random_int(random, 0, 1) ? size : -size);
    }
}

/* As the type that `word` names holds it. */
static float narrowed(const char *word, float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits &= strstr(word, "bf16") ? 0xffff0000 : UINT32_MAX;
    memcpy(&x, &bits, sizeof x);
    return strstr(word, "f16") && !strstr(word, "bf16") ? acl_half_to_float(acl_float_to_half(x))
                                                        : x;
}

/* Each 32 of a row are whole steps of a power of two, and each 16 of those reach 127 steps. */
static void fill_with_steps(const acl_desc *desc, float *x, acl_random *random)
{
    int power = 0;
    for (int64_t i = 0; i < acl_desc_count(desc); i++) {
        const int64_t k = i % desc->shape[desc->rank - 1],
                      steps = acl_random_int(random, -127, 127);
        power = k % 32 ? power : (int)acl_random_int(random, -10, -7);
        x[i] = ldexpf(k % 16 ? (float)steps : steps < 0 ? -127.0F : 127.0F, power);
    }
}

static const acl_lazy_constant *lazy_at(acl_arena *arena, acl_type type, const void *data, int bits)
{
    acl_lazy_constant *lazy =
        (acl_lazy_constant *)acl_stored_set_lazy(arena, acl_stored_type_at(type), data);
    lazy->bits = bits < 8 ? bits : 0;
    return lazy;
}

/* Gives a matrix blocks, and the floats that those stand for. */
static void make_blocks(acl_arena *arena, acl_value *value, const char *word, acl_random *random)
{
    char *rest;
    const int bits = (int)strtol(word + 1, &rest, 10);
    const int64_t block = strtol(rest + 1, &rest, 10), axis = strtol(rest + 1, &rest, 10);
    const int64_t lowest = *word == 'i' ? -(1 << (bits - 1)) : 0,
                  highest = lowest + (1 << bits) - 1;
    const acl_type type = *word == 'i' ? ACL_I8 : ACL_U8;
    const size_t count = (size_t)acl_desc_count(&value->desc);
    const bool has_zeros = strstr(rest, "zeros");
    const int64_t top = strstr(rest, "far-zeros") ? acl_type_highest(type) : highest;
    acl_weight_blocks *blocks = ACL_NEW(arena, acl_weight_blocks);
    *blocks = (acl_weight_blocks){{value->desc.shape[0], value->desc.shape[1]}, {1, 1}};
    blocks->block[axis] = ACL_MIN(block, blocks->shape[axis]);
    char *codes = acl_allocate(arena, count, 1), *zeros = acl_allocate(arena, count, 1);
    float *scales = ACL_NEW_ARRAY(arena, float, count),
          *floats = ACL_NEW_ARRAY(arena, float, count);
    for (int64_t i = 0; i < (int64_t)count; i++) {
        scales[i] = narrowed(rest, ldexpf(acl_random_float(random, -1, 1), -bits));
        acl_store_integer(type, codes, i, acl_random_int(random, lowest, highest));
        acl_store_integer(type, zeros, i, has_zeros ? acl_random_int(random, lowest, top) : 0);
    }
    const int64_t columns = blocks->shape[1], across = acl_divide_up(columns, blocks->block[1]);
    for (int64_t i = 0; i < (int64_t)count; i++) {
        const int64_t at = i / columns / blocks->block[0] * across + i % columns / blocks->block[1];
        floats[i] = (float)(acl_load_integer(type, codes, i) - acl_load_integer(type, zeros, at)) *
                    scales[at];
    }
    blocks->codes = lazy_at(arena, type, codes, bits);
    blocks->scales = lazy_at(arena, ACL_F32, scales, 32);
    blocks->zero_points = has_zeros ? lazy_at(arena, type, zeros, bits) : NULL;
    acl_lazy_constant *lazy = (acl_lazy_constant *)lazy_at(arena, ACL_F32, floats, 32);
    lazy->blocks = blocks;
    value->lazy = lazy;
    value->data = floats;
}

static const void *random_data(acl_arena *arena, const acl_desc *desc, const char *word,
                               acl_random *random)
{
    const size_t bytes = (size_t)acl_desc_bytes(desc);
    void *data = acl_allocate_buffer(arena, bytes);
    char *end;
    const double filling = strtod(word, &end);
    if (end > word) {
        const acl_desc stored = {.type = desc->type};
        for (int64_t i = 0; i < acl_desc_count(desc); i++)
            acl_store(&stored, data, i, filling);
        return data;
    }
    if (strstr(word, "extreme:")) {
        fill_with_extremes(desc, data, random);
        return data;
    }
    const char *within = strstr(word, "within");
    if (within) {
        fill_within(desc, data, strtoll(within + strlen("within"), NULL, 10), random);
        if (strstr(word, "spiked:"))
            add_spikes(desc, data, random);
        return data;
    }
    if (strstr(word, "steps:")) {
        fill_with_steps(desc, data, random);
        return data;
    }
    if (strncmp(word, "counts", strlen("counts")) == 0) {
        for (int64_t i = 0; i < acl_desc_count(desc); i++)
            acl_store_integer(
                desc->type, data, i,
                acl_random_int(random, 0, strtoll(word + strlen("counts"), NULL, 10)));
        return data;
    }
    if (strstr(word, "index:")) {
        const int64_t most = INT64_C(1) << acl_random_int(random, 1, 6);
        for (int64_t i = 0; i < acl_desc_count(desc); i++)
            acl_store_integer(desc->type, data, i, acl_random_int(random, -most, most));
        return data;
    }
    if (!acl_type_is_float(desc->type)) {
        const unsigned mask = desc->type == ACL_BOOL ? 1 : UINT8_MAX;
        for (size_t i = 0; i < bytes; i++)
            ((unsigned char *)data)[i] = (unsigned char)(acl_random_bits(random) & mask);
        return data;
    }
    const bool is_wide = strstr(word, "wide:"), is_wild = strstr(word, "wild:");
    const bool is_halves = strstr(word, "halves:");
    const float lowest = strstr(word, "positive:") ? 0.25F : -1;
    for (int64_t i = 0; i < acl_desc_count(desc); i++)
        acl_store(desc, data, i,
                  is_wild     ? wild_number(random)
                  : is_wide   ? wide_number(random)
                  : is_halves ? some_halves(random)
                              : acl_random_float(random, lowest, 1));
    for (int64_t i = 0; desc->type == ACL_F64 && !is_halves && i < acl_desc_count(desc); i++)
        ((double *)data)[i] *= 1 + 0x1p-24 * acl_random_float(random, -1, 1); /* fills its bits */
    for (int64_t i = strstr(word, "as-") ? acl_desc_count(desc) : 0; i-- > 0;)
        ((float *)data)[i] = narrowed(word, ((float *)data)[i]);
    const char *no_data = strstr(word, "nodata=");
    if (no_data && bytes > 0)
        add_no_data(desc, data, strtod(no_data + strlen("nodata="), NULL), random);
    return data;
}

/* Gives `desc` the scales and zero points that follow an @ in `word`, if there is one. */
static void quantise(acl_arena *arena, acl_desc *desc, const char *word, acl_random *random)
{
    const char *at = strchr(word, '@');
    if (!at)
        return;
    const char *comma = strchr(at, ','), *slash = strchr(at, '/');
    const int axis = slash ? (int)strtol(slash + 1, NULL, 10) : 0;
    const size_t count = slash ? (size_t)desc->shape[axis] : 1;
    float *scales = ACL_NEW_ARRAY(arena, float, count);
    int32_t *zero_points = ACL_NEW_ARRAY(arena, int32_t, count);
    for (size_t i = 0; i < count; i++) {
        scales[i] = strtof(at + 1, NULL) * (slash ? acl_random_float(random, 0.5F, 2) : 1);
        if (comma && comma[1] == '?')
            zero_points[i] = (int32_t)acl_random_int(random, acl_type_lowest(desc->type),
                                                     acl_type_highest(desc->type));
        else if (comma)
            zero_points[i] = (int32_t)strtol(comma + 1, NULL, 10);
    }
    desc->quant = (acl_quantisation){count, scales, zero_points, count > 1 ? axis : 0};
}

/* Blanks `out=...` in the settings, and returns what followed the sign, or NULL. */
static const char *take_out(acl_arena *arena, char *settings)
{
    char *key = strstr(settings, " out=");
    if (!key)
        return NULL;
    const char *value = strchr(key, '=') + 1;
    const size_t length = strcspn(value, " ");
    const char *copy = acl_copy_string(arena, value, length);
    memset(key, ' ', (size_t)(value - key) + length);
    return copy;
}

/* Scales along an axis are as many as the first operand has indices there. */
static void declare_out(test_node *test, const char *word, acl_random *random)
{
    acl_desc desc = *acl_node_input(test->node, 0);
    desc.type = test_desc(acl_phrase_of("%.*s[]", (int)strcspn(word, "@"), word).text).type;
    desc.quant = (acl_quantisation){0};
    quantise(test->arena, &desc, word, random);
    acl_declaration *out = ACL_NEW(test->arena, acl_declaration);
    *out = (acl_declaration){.has_type = true, .desc = {.type = desc.type, .quant = desc.quant}};
    test->node->out = out;
}

static void add_operand(test_node *test, const char *word, acl_random *random)
{
    const char *colon = strrchr(word, ':');
    acl_desc desc = test_desc(colon ? colon + 1 : word);
    quantise(test->arena, &desc, word, random);
    const void *data = random_data(test->arena, &desc, word, random);
    if (strstr(word, "const:"))
        test_node_constant(test, desc, data);
    else
        test_node_input(test, desc, data);
    acl_value *value = acl_node_value(test->node, test->node->inputs.count - 1);
    value->is_tied = strstr(word, "tied:");
    if (strstr(word, "blocks="))
        make_blocks(test->arena, value, strstr(word, "blocks=") + strlen("blocks="), random);
}

test_node *case_build(acl_arena *arena, const char *text, acl_random *random)
{
    const char *bar = strchr(text, '|');
    if (!bar) {
        printf("the case '%s' needs a | before its operands\n", text);
        return NULL;
    }
    const size_t op_length = strcspn(text, " |");
    char *settings = acl_copy_string(arena, text + op_length, (size_t)(bar - text) - op_length);
    const char *out = take_out(arena, settings);
    test_node *test = test_node_create(arena, acl_copy_string(arena, text, op_length), settings);

    char *rest = acl_copy_string(arena, bar + 1, strlen(bar + 1));
    for (const char *word; (word = strtok_r(rest, " ", &rest));) {
        if (strcmp(word, "~") == 0)
            test_node_skip(test);
        else if (strcmp(word, "+") == 0)
            test_node_add_result(test);
        else
            add_operand(test, word, random);
    }
    if (out)
        declare_out(test, out, random);
    if (test_node_check(test))
        return test;
    printf("the case '%s' is not valid: %s\n", text, test_node_error(test));
    return NULL;
}

bool case_is_quantised(const acl_node *node)
{
    return node->op->flags & ACL_OP_QUANTISED || acl_node_lowp(node) ||
           acl_is_quantised(acl_node_input(node, 0));
}

bool case_has_same_bits(const acl_value *result, const void *actual)
{
    const acl_desc stored = {.type = result->desc.type};
    const size_t size = acl_type_size(stored.type), count = (size_t)acl_desc_count(&result->desc);
    for (size_t i = 0; i < count; i++) {
        if (memcmp((const char *)actual + i * size, (const char *)result->data + i * size, size) ==
            0)
            continue;
        printf("element %zu of %s is %.11g, not %.11g\n", i, acl_desc_phrase(&result->desc).text,
               acl_load(&stored, actual, (int64_t)i), acl_load(&stored, result->data, (int64_t)i));
        return false;
    }
    return true;
}
