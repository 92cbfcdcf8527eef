/* Splits an axis of a transposed convolution into ordinary convolutions with a stride of 1. */

#include "backends/cpu/conv/phases.h"

/* How many of the positions origin + q * stride, for q below `count`, lie before `limit`. */
static int64_t positions_before(const acl_window_axis *axis, int64_t origin, int64_t count,
                                int64_t limit)
{
    const int64_t positions = acl_divide_up(ACL_MAX(limit - origin, 0), axis->stride);
    return ACL_MIN(positions, count);
}

acl_range acl_phase_kept(const acl_window_axis *axis, const acl_phases *phases, int64_t phase)
{
    const int64_t origin = phases->origin + phase, count = phases->window.output;
    return (acl_range){(size_t)positions_before(axis, origin, count, 0),
                       (size_t)positions_before(axis, origin, count, axis->output)};
}

acl_phases_list acl_phases_of(acl_arena *arena, const acl_window_axis *axis, bool joins)
{
    const int64_t period = acl_transposed_period(axis), phases = ACL_MIN(period, axis->kernel);
    const int64_t dilation = period * axis->dilation / axis->stride;
    const int64_t longer = axis->kernel % period; /* so many phases have one tap more */
    acl_phases_list list = {0};
    for (int64_t first = 0, count; first < phases && axis->input > 0; first += count) {
        count = joins && axis->dilation == 1 ? (first < longer ? longer : phases) - first : 1;
        const int64_t taps = acl_divide_up(axis->kernel - first, period);
        const int64_t reach = (taps - 1) * dilation, whole = axis->input + reach;
        const int64_t origin = first * axis->dilation - axis->pad_begin;
        int64_t begin = positions_before(axis, origin + count - 1, whole, 0);
        int64_t end = positions_before(axis, origin, whole, axis->output);
        if (begin >= end)
            continue;

        /* A convolution's padding is never negative. */
        begin = ACL_MIN(begin, reach);
        end = ACL_MAX(end, axis->input);
        const acl_window_axis window = {
            .input = axis->input,
            .output = end - begin,
            .kernel = taps,
            .stride = 1,
            .dilation = taps > 1 ? dilation : 1,
            .pad_begin = reach - begin,
            .pad_end = end - axis->input,
        };
        ACL_PUSH(arena, list,
                 (acl_phases){count, window, first + (taps - 1) * period, period,
                              origin + begin * axis->stride});
    }
    return list;
}
