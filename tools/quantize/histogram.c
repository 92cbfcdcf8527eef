/* Counts elements into bins, and searches for the range with the least error. */

#include "tools/quantize/histogram.h"

#include <math.h>
#include <string.h>

enum {
    DROPPED_BITS = 32 - QUANTIZE_BIN_BITS,
    FIRST_NEGATIVE_BIN = QUANTIZE_BINS / 2,
    NON_FINITE_BINS = FIRST_NEGATIVE_BIN / 256, /* the last ones of each sign */
    STEPS = 255,
    /* Each end of the range is tried at this many places, from the extreme down to 1/1000 of it. */
    PLACES = 160,
    PLACES_PER_OCTAVE = 16,
    ROUNDS = 2,
};

/* Keeps the product of two scales a normal number. */
#define LEAST_SCALE 1e-12

/* A bin that is not empty. */
typedef struct mass {
    double at, share;
    double result, squared_slope; /* of the activation there */
} mass;

typedef struct distribution {
    ACL_LIST(mass) masses;
    const acl_activation *activation;
} distribution;

const float *quantize_find_non_finite(const float *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(numbers[i]))
            return &numbers[i];
    return NULL;
}

quantize_range quantize_range_of_both(quantize_range a, quantize_range b)
{
    return (quantize_range){ACL_MIN(a.low, b.low), ACL_MAX(a.high, b.high)};
}

quantize_range quantize_range_of(const float *numbers, size_t count)
{
    quantize_range range = {0, 0};
    for (size_t i = 0; i < count; i++)
        range = quantize_range_of_both(range, (quantize_range){numbers[i], numbers[i]});
    return range;
}

bool quantize_histogram_add(quantize_histogram *histogram, const float *numbers, size_t count)
{
    quantize_range range = histogram->range;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &numbers[i], sizeof bits);
        histogram->counts[bits >> DROPPED_BITS]++;
        range = quantize_range_of_both(range, (quantize_range){numbers[i], numbers[i]});
    }
    histogram->range = range;
    histogram->total += count;
    for (size_t i = 1; i <= NON_FINITE_BINS; i++)
        if (histogram->counts[FIRST_NEGATIVE_BIN - i] || histogram->counts[QUANTIZE_BINS - i])
            return false;
    return true;
}

static double through(const acl_activation *activation, double x)
{
    return activation ? acl_activate(*activation, x) : x;
}

static mass mass_of(uint32_t bin, double share, quantize_range extremes,
                    const acl_activation *activation)
{
    uint32_t bits = bin << DROPPED_BITS | 1U << (DROPPED_BITS - 1);
    float middle;
    memcpy(&middle, &bits, sizeof middle);
    double at = acl_clamp(middle, extremes.low, extremes.high);
    double reach = fabs(at) / 64 + 1e-9;
    double slope =
        (through(activation, at + reach) - through(activation, at - reach)) / (2 * reach);
    return (mass){at, share, through(activation, at), slope * slope};
}

/* Rounding spreads its error evenly over a step, but takes what is near zero to zero. */
static double squared_error(const distribution *seen, quantize_range range)
{
    double step = ((double)range.high - range.low) / STEPS, rounding = step * step / 12;
    double lowest = through(seen->activation, range.low),
           highest = through(seen->activation, range.high);
    double sum = 0;
    for (size_t i = 0; i < seen->masses.count; i++) {
        const mass *bin = &seen->masses.items[i];
        double cut = bin->at < range.low    ? bin->result - lowest
                     : bin->at > range.high ? bin->result - highest
                                            : 0;
        sum += bin->share * (cut * cut + bin->squared_slope * ACL_MIN(bin->at * bin->at, rounding));
    }
    return sum;
}

/* Moves `end`, which is one of the range's, to the place up to `extreme` where it does best. */
static void settle_end(const distribution *seen, const quantize_range *range, float *end,
                       float extreme)
{
    float best = extreme;
    double least = INFINITY;
    for (int place = 0; place < PLACES && extreme != 0; place++) {
        *end = (float)(extreme * exp2(-(double)place / PLACES_PER_OCTAVE));
        double error = squared_error(seen, *range);
        if (error < least) {
            least = error;
            best = *end;
        }
    }
    *end = best;
}

quantize_range quantize_best_range(acl_arena *arena, const quantize_histogram *const *histograms,
                                   size_t count, const acl_activation *activation)
{
    quantize_range extremes = {0, 0};
    for (size_t i = 0; i < count; i++)
        extremes = quantize_range_of_both(extremes, histograms[i]->range);

    acl_arena *brief = acl_arena_child(arena);
    distribution seen = {.activation = activation};
    for (uint32_t bin = 0; bin < QUANTIZE_BINS; bin++) {
        double share = 0;
        for (size_t i = 0; i < count; i++)
            if (histograms[i]->counts[bin])
                share += (double)histograms[i]->counts[bin] / (double)histograms[i]->total;
        if (share > 0)
            ACL_PUSH(brief, seen.masses, mass_of(bin, share, extremes, activation));
    }
    quantize_range range = extremes;
    for (int round = 0; round < ROUNDS; round++) {
        settle_end(&seen, &range, &range.low, extremes.low);
        settle_end(&seen, &range, &range.high, extremes.high);
    }
    acl_arena_destroy(brief);
    return range;
}

acl_quantisation quantize_encode_range(acl_arena *arena, quantize_range range)
{
    double width = (double)range.high - range.low;
    float *scale = ACL_NEW(arena, float);
    int32_t *zero_point = ACL_NEW(arena, int32_t);
    *scale = (float)(width > 0 ? fmax(width / STEPS, LEAST_SCALE) : 1.0 / STEPS);
    *zero_point = INT8_MIN + (int32_t)acl_clamp(rint(-(double)range.low / *scale), 0, STEPS);
    return (acl_quantisation){1, scale, zero_point};
}
