/* Convolution over any window, for groups that fit in a vector: depthwise is the group of one.
 *
 * Every product stays in the lane of its input channel, so no lane idles and nothing is shuffled
 * for each tap. A group of g has g sums, or turns, in each lane, one for each of its filters. Only
 * when all taps are in is each turn rotated into the lanes of its filters. */

#ifndef ACL_BACKENDS_CPU_UKERNELS_LANEWISE_H
#define ACL_BACKENDS_CPU_UKERNELS_LANEWISE_H

#include "backends/cpu/ukernels/common.h"

/* The sums in registers: DEPTHWISE_PIXELS by one turn, or GROUPED_PIXELS by TURNS. */
enum { DEPTHWISE_PIXELS = 8, GROUPED_PIXELS = REGISTERS == 16 ? 3 : 6, TURNS = 4 };

/* Filter i of each group finds its sum of this turn in the group's lane (i + turn) mod group. */
TEMPLATE vec_bits rotation(int group, int turn)
{
    vec_bits lane = {0};
    UNROLLED (int i = 0; i < LANES; i++)
        lane[i] = i;
    return (lane & (int16_t)-group) | ((lane + (int16_t)turn) & (int16_t)(group - 1));
}

TEMPLATE void lanewise_vector(int pixels, int turns, const acl_lanewise_pixels *job, size_t first,
                              size_t channel, size_t lanes)
{
    const size_t taps = job->taps;
    const void *const *x = job->x + first * taps;
    const scalar *weights = (const scalar *)job->weights + channel * job->group * taps;
    vec totals[DEPTHWISE_PIXELS];
    UNROLLED (int p = 0; p < pixels; p++)
        totals[p] = load_bias(&job->epilogue, channel, lanes);

    for (size_t turn = 0; turn < job->group; turn += turns, weights += turns * taps * LANES) {
        vec sums[DEPTHWISE_PIXELS][TURNS];
        UNROLLED (int p = 0; p < pixels; p++)
            UNROLLED (int t = 0; t < turns; t++)
                sums[p][t] = vec_splat(0);
        for (size_t tap = 0; tap < taps; tap++) {
            vec inputs[DEPTHWISE_PIXELS];
            UNROLLED (int p = 0; p < pixels; p++)
                inputs[p] = load_lanes((const scalar *)x[p * taps + tap] + channel, lanes);
            UNROLLED (int t = 0; t < turns; t++) {
                const vec weight = vec_load(weights + (t * taps + tap) * LANES);
                UNROLLED (int p = 0; p < pixels; p++)
                    sums[p][t] = vec_fma(inputs[p], weight, sums[p][t]);
            }
        }
        UNROLLED (int t = 0; t < turns; t++) {
            const vec_bits from = rotation((int)job->group, (int)turn + t);
            UNROLLED (int p = 0; p < pixels; p++)
                totals[p] =
                    vec_add(totals[p], turns == 1 ? sums[p][t] : vec_permute(sums[p][t], from));
        }
    }
    UNROLLED (int p = 0; p < pixels; p++)
        finish(&job->epilogue, totals[p], job->y, (first + p) * job->channels + channel, lanes);
}

TEMPLATE void lanewise_pixels(int pixels, int turns, const acl_lanewise_pixels *job, size_t first)
{
    size_t channel = 0;
    for (; channel + LANES <= job->channels; channel += LANES)
        lanewise_vector(pixels, turns, job, first, channel, LANES);
    if (channel < job->channels)
        lanewise_vector(pixels, turns, job, first, channel, job->channels % LANES);
}

TEMPLATE void lanewise_all(int pixels, int turns, acl_lanewise_pixels job)
{
    size_t first = 0;
    for (; first + pixels <= job.pixels; first += pixels)
        lanewise_pixels(pixels, turns, &job, first);
    for (; first < job.pixels; first++)
        lanewise_pixels(1, turns, &job, first);
}

static void lanewise(const acl_lanewise_pixels *job)
{
    if (job->group == 1)
        lanewise_all(DEPTHWISE_PIXELS, 1, *job);
    else
        lanewise_all(GROUPED_PIXELS, TURNS, *job);
}

#endif
