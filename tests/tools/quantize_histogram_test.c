/* The ranges that acl-quantize chooses. */

#include <criterion/criterion.h>
#include <math.h>

#include "tools/quantize/histogram.h"

static acl_arena *arena;
static quantize_histogram *histogram;

static void set_up(void)
{
    arena = acl_arena_create();
    histogram = ACL_NEW(arena, quantize_histogram);
}

static void tear_down(void)
{
    acl_arena_destroy(arena);
}

TestSuite(quantize_histogram, .init = set_up, .fini = tear_down);

static void add_evenly(float low, float high, int count)
{
    for (int i = 0; i < count; i++) {
        float number = low + (high - low) * (float)i / (float)(count - 1);
        cr_assert(quantize_histogram_add(histogram, &number, 1));
    }
}

static quantize_range best_range(const acl_activation *curve)
{
    return quantize_best_range(arena, (const quantize_histogram *[]){histogram}, 1, curve);
}

Test(quantize_histogram, an_even_spread_is_not_clipped)
{
    add_evenly(-1, 3, 1000);
    quantize_range range = best_range(NULL);
    cr_expect(range.low < -0.95F && range.high > 2.95F, "%g to %g", range.low, range.high);
}

/* With one 4 among n others, (4 - h)^2 + n h^2 / (12 * 255^2) is least at h = 2 if n is that. */
Test(quantize_histogram, a_rare_outlier_is_clipped)
{
    float *ones = ACL_NEW_ARRAY(arena, float, 255 * 255);
    for (int i = 0; i < 255 * 255; i++)
        ones[i] = 1;
    for (int i = 0; i < 12; i++)
        cr_assert(quantize_histogram_add(histogram, ones, (size_t)255 * 255));
    cr_assert(quantize_histogram_add(histogram, (float[]){4}, 1));
    cr_expect_float_eq(best_range(NULL).high, 2, 0.1);
}

Test(quantize_histogram, what_a_curve_flattens_is_clipped)
{
    add_evenly(-50, 4, 1000);
    const acl_activation hard_swish = acl_activation_of(ACL_ACTIVATION_HARD_SWISH);
    cr_expect_float_eq(best_range(&hard_swish).low, -3, 0.2);
}

Test(quantize_histogram, zero_is_exact_and_no_scale_is_zero)
{
    acl_quantisation quant = quantize_encode_range(arena, (quantize_range){-1, 4});
    cr_expect(quant.scales[0] == (float)(5.0 / 255) && quant.zero_points[0] == -128 + 51);
    cr_expect_gt(quantize_encode_range(arena, (quantize_range){0, 0}).scales[0], 0);
    cr_expect(isnormal(quantize_encode_range(arena, (quantize_range){0, 1e-40F}).scales[0]));
}

Test(quantize_histogram, numbers_that_are_not_finite_are_noticed)
{
    cr_expect(quantize_histogram_add(histogram, (float[]){3.4e38F, -3.4e38F}, 2));
    cr_expect(!quantize_histogram_add(histogram, (float[]){-INFINITY}, 1));
    *histogram = (quantize_histogram){0};
    cr_expect(!quantize_histogram_add(histogram, (float[]){NAN}, 1));
}
