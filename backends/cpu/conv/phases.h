/* Splits an axis of a transposed convolution into ordinary convolutions with a stride of 1.
 *
 * The output positions that are a stride apart form a phase. Each phase meets only its own taps,
 * one in every `period`, so no product has an inserted zero in it. */

#ifndef ACL_BACKENDS_CPU_CONV_PHASES_H
#define ACL_BACKENDS_CPU_CONV_PHASES_H

#include "backends/cpu/work.h"
#include "ops/nn/conv.h"

/* Neighbouring phases that one convolution makes, with a set of filters for each. */
typedef struct acl_phases {
    int64_t count;
    acl_window_axis window; /* of the convolution */
    /* Its tap j is, for phase p, the original's tap last_tap + p - j * period. */
    int64_t last_tap, period;
    /* Its output q is, for phase p, the original's output origin + p + q * stride, if there is one.
     */
    int64_t origin;
} acl_phases;

typedef ACL_LIST(acl_phases) acl_phases_list;

/* Phases that have no taps, or whose outputs are all cut off, are left out. `joins` allows counts
 * above 1. */
acl_phases_list acl_phases_of(acl_arena *arena, const acl_window_axis *axis, bool joins);

/* The outputs of the convolution that the original has a place for. */
acl_range acl_phase_kept(const acl_window_axis *axis, const acl_phases *phases, int64_t phase);

#endif
