/* The sources of a resized axis, as tables for the micro-kernels. */

#include "backends/cpu/movement/resize_tables.h"

acl_blend acl_blend_of(acl_arena *arena, const acl_resize_params *params, int axis, size_t inner)
{
    const size_t rows = (size_t)params->axes[axis].output;
    const size_t taps = (size_t)ACL_MIN(params->axes[axis].taps, PTRDIFF_MAX);
    acl_resize_source *sources = ACL_NEW_ARRAY(arena, acl_resize_source, taps);
    size_t *offsets = acl_cpu_buffer(arena, rows, taps * sizeof *offsets);
    float *weights = acl_cpu_buffer(arena, rows, taps * sizeof *weights);
    for (size_t row = 0; row < rows; row++) {
        acl_resize_sources(params, axis, (int64_t)row, sources);
        for (size_t tap = 0; tap < taps; tap++) {
            offsets[row * taps + tap] = (size_t)sources[tap].position * inner;
            weights[row * taps + tap] = (float)sources[tap].weight;
        }
    }
    return (acl_blend){rows, inner, taps, offsets, weights};
}

acl_lane_blend acl_lane_blend_of(acl_arena *arena, const acl_blend *blend, size_t length,
                                 size_t lanes)
{
    const size_t count = blend->rows * blend->columns, taps = blend->taps;
    int32_t *places = acl_cpu_buffer(arena, count + lanes, taps * sizeof *places);
    float *weights = acl_cpu_buffer(arena, count + lanes, taps * sizeof *weights);
    const size_t picks = acl_pieces(count, lanes) * taps;
    int32_t *starts = acl_cpu_buffer(arena, picks, sizeof *starts);

    size_t widest = 0;
    for (size_t pick = 0; pick < picks; pick++) {
        size_t lowest = length, highest = 0;
        for (size_t lane = 0; lane < lanes; lane++) {
            const size_t element = ACL_MIN(pick / taps * lanes + lane, count - 1);
            const size_t term = element / blend->columns * taps + pick % taps;
            const size_t place = blend->offsets[term] + element % blend->columns;
            places[pick * lanes + lane] = (int32_t)place;
            weights[pick * lanes + lane] = blend->weights[term];
            lowest = ACL_MIN(lowest, place);
            highest = ACL_MAX(highest, place);
        }
        starts[pick] = (int32_t)lowest;
        widest = ACL_MAX(widest, highest - lowest + 1);
    }

    size_t window = acl_pieces(widest, lanes);
    if (window > 2 || window * lanes > length)
        window = 0;
    for (size_t pick = 0; pick < picks; pick++) {
        starts[pick] = ACL_MIN(starts[pick], (int32_t)(length - window * lanes));
        for (size_t lane = 0; lane < lanes; lane++)
            places[pick * lanes + lane] -= starts[pick];
    }
    return (acl_lane_blend){count, taps, (int)window, starts, places, weights};
}
