/* Half precision, rounding and saturation. */

#include <criterion/criterion.h>
#include <math.h>

#include "base/element.h"

Test(element, every_half_survives_a_round_trip)
{
    for (unsigned half = 0; half <= UINT16_MAX; half++) {
        float value = acl_half_to_float((uint16_t)half);
        if (!isnan(value) && acl_float_to_half(value) != half)
            cr_assert_fail("%04x", half);
    }
    cr_expect_eq(acl_half_to_float(0x3C00), 1);
    cr_expect_eq(acl_half_to_float(0x0001), 0x1p-24F);
    cr_expect_eq(acl_half_to_float(0xFBFF), -65504);
    cr_expect(isnan(acl_half_to_float(acl_float_to_half(NAN))));
}

Test(element, halves_round_ties_to_even_and_overflow_to_infinity)
{
    cr_expect_eq(acl_half_to_float(acl_float_to_half(2049)), 2048);
    cr_expect_eq(acl_half_to_float(acl_float_to_half(2051)), 2052);
    cr_expect_eq(acl_half_to_float(acl_float_to_half(65519)), 65504);
    cr_expect_eq(acl_half_to_float(acl_float_to_half(65520)), INFINITY);
    cr_expect_eq(acl_float_to_half(0x1p-25F), 0);
}

Test(element, whole_tensors_convert_as_their_elements_do)
{
    enum { COUNT = 4 * 65536 + 3 };
    static uint16_t halves[COUNT];
    static uint32_t words[COUNT];
    const acl_desc half = {ACL_F16, 1, {COUNT}}, single = {ACL_F32, 1, {COUNT}};
    for (size_t i = 0; i < COUNT; i++)
        halves[i] = (uint16_t)(i / 4);
    acl_convert(&half, halves, &single, words);
    for (size_t i = 0; i < COUNT; i++) {
        const float wanted = acl_half_to_float(halves[i]);
        if (memcmp(&(uint32_t){words[i]}, (const void *)&wanted, sizeof wanted) != 0)
            cr_assert_fail("%04x", halves[i]);
    }

    /* Every exponent, with fractions at a tie and on either side of it. */
    static const uint32_t endings[] = {0, 0x0FFF, 0x1000, 0x1001};
    for (uint32_t middle = 0; middle < 8; middle++) {
        for (uint32_t i = 0; i < COUNT; i++)
            words[i] = i / 4 << 16 | middle << 13 | endings[i % 4];
        acl_convert(&single, words, &half, halves);
        for (int64_t i = 0; i < COUNT; i++)
            if (halves[i] != acl_float_to_half((float)acl_load(&single, words, i)))
                cr_assert_fail("%08x", words[i]);
    }
}

Test(element, quantising_rounds_to_even_and_saturates_per_channel)
{
    acl_desc desc = {ACL_I8, 2, {2, 3}, {2, (float[]){0.5F, 2}, (int32_t[]){0, -3}, 0}};
    const double values[] = {0.25, 0.75, 1000, 5, NAN, -1000};
    int8_t stored[6];
    for (int i = 0; i < 6; i++)
        acl_store(&desc, stored, i, values[i]);
    const int8_t wanted[] = {0, 2, 127, -1, -3, -128};
    cr_expect_arr_eq(stored, wanted, sizeof wanted);
    cr_expect_eq(acl_load_any(&desc, stored, 3), 4);
}

Test(element, sizes_past_the_limit_do_not_fit_even_if_they_are_empty)
{
    cr_expect(acl_desc_fits(&(acl_desc){ACL_F32, 1, {ACL_MAX_TENSOR_BYTES / 4}}));
    cr_expect_not(acl_desc_fits(&(acl_desc){ACL_F32, 1, {ACL_MAX_TENSOR_BYTES / 4 + 1}}));
    cr_expect_not(acl_desc_fits(&(acl_desc){ACL_U8, 3, {0, INT64_MAX, INT64_MAX}}));
}

Test(element, doubles_keep_every_bit_and_round_once_to_halves)
{
    double wide;
    acl_store(&(acl_desc){ACL_F64}, &wide, 0, 1700000030.1);
    cr_expect_eq(acl_load(&(acl_desc){ACL_F64}, &wide, 0), 1700000030.1);

    /* As f32, each of these would be a tie. */
    const double near_ties[] = {2049 + 0x1p-30, 2051 - 0x1p-30, -2049 - 0x1p-30, 65520 - 0x1p-30};
    const float nearest[] = {2050, 2050, -2050, 65504};
    uint16_t halves[4];
    acl_convert(&(acl_desc){ACL_F64, 1, {4}}, near_ties, &(acl_desc){ACL_F16, 1, {4}}, halves);
    for (int i = 0; i < 4; i++)
        cr_expect_eq(acl_half_to_float(halves[i]), nearest[i]);
}
