/* How a tensor's elements are distributed, and the range that suits them best. */

#ifndef QUANTIZE_HISTOGRAM_H
#define QUANTIZE_HISTOGRAM_H

#include "ops/common/activation.h"

/* A bin is a float's sign, its exponent and the first five bits of its fraction. So each is at most
 * 3% wide, no range has to be known beforehand, and the order of the samples does not matter. */
enum { QUANTIZE_BIN_BITS = 14, QUANTIZE_BINS = 1 << QUANTIZE_BIN_BITS };

/* It always holds zero. */
typedef struct quantize_range {
    float low, high;
} quantize_range;

/* Empty when zeroed. */
typedef struct quantize_histogram {
    quantize_range range;
    uint64_t total;
    uint64_t counts[QUANTIZE_BINS];
} quantize_histogram;

/* The first of the numbers that is NaN or infinite, or NULL. */
const float *quantize_find_non_finite(const float *numbers, size_t count);
/* The numbers must be finite. */
quantize_range quantize_range_of(const float *numbers, size_t count);
quantize_range quantize_range_of_both(quantize_range a, quantize_range b);
/* False if a number is not finite; then the histogram is of no more use. */
bool quantize_histogram_add(quantize_histogram *histogram, const float *numbers, size_t count);

/* The range whose 256 quantisation steps give the least squared error, of rounding and clipping
 * together. Each histogram counts alike. With an `activation`, it is the error of the activation's
 * results that counts. */
quantize_range quantize_best_range(acl_arena *arena, const quantize_histogram *const *histograms,
                                   size_t count, const acl_activation *activation);

/* For i8. Zero is exact. */
acl_quantisation quantize_encode_range(acl_arena *arena, quantize_range range);

#endif
