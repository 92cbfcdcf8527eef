/* Compares two forms of a value, and keeps the first fault. */

#include "tools/run/debug/verdict.h"

#include <math.h>
#include <string.h>

/* An element may be off by a share of the value's largest, and by a floor near zero. */
typedef struct tolerance {
    double share, floor;
} tolerance;

static const tolerance singles = {1e-3, 1e-7}, halves = {2e-2, 0x1p-14};

static bool involves_halves(const run_verdict *verdict, const char *name, const acl_tensor *got)
{
    const char *precision = verdict->flags->engine.precision;
    bool found = got->type == ACL_F16 || (precision && strcmp(precision, "f16") == 0);
    const acl_node_info *node = run_producer_of(&verdict->names, name);
    for (size_t i = 0; node && i < node->input_count; i++) {
        const acl_tensor *operand = run_value_named(&verdict->names, node->inputs[i]);
        found |= operand && operand->type == ACL_F16;
    }
    return found;
}

static double allowance(const run_verdict *verdict, const char *name, const acl_tensor *got,
                        const acl_tensor *wanted)
{
    tolerance limit = {0};
    if (got->type == ACL_F32 || got->type == ACL_F16)
        limit = wanted->type == ACL_F16 || involves_halves(verdict, name, got) ? halves : singles;
    if (verdict->flags->tolerance >= 0)
        limit = (tolerance){verdict->flags->tolerance};
    else /* one step, with room for the rounding of its ends */
        for (size_t i = 0; i < got->scale_count; i++)
            limit.floor = fmax(limit.floor, 1.5 * got->scales[i]);
    double largest = 0;
    for (size_t i = 0; i < wanted->count; i++) {
        const double size = fabs(acl_tensor_element(wanted, i));
        largest = size > largest && isfinite(size) ? size : largest;
    }
    return fmax(limit.share * largest, limit.floor);
}

/* Infinite for a NaN, or for an infinity that is not matched. */
static double error_between(double got, double wanted)
{
    const double error = got == wanted ? 0 : fabs(got - wanted);
    return isnan(error) ? INFINITY : error;
}

static void follow_masks(run_verdict *verdict, const run_fault *seen, bool is_masked)
{
    const acl_node_info *node = run_producer_of(&verdict->names, seen->value.name);
    if (is_masked && verdict->mask.kind == RUN_SOUND) {
        verdict->mask = *seen;
        verdict->mask.kind = RUN_INFINITE;
    } else if (!is_masked && node && node->takes_mask) {
        verdict->mask.kind = RUN_SOUND;
    }
}

void run_judge(run_verdict *verdict, const char *name, const acl_tensor *got,
               const acl_tensor *wanted, const acl_step_info *step)
{
    if (verdict->fault.kind != RUN_SOUND)
        return;
    run_fault seen = {
        .value = got ? *got : *wanted, .step = step, .has_got = got, .has_wanted = wanted};
    seen.value.name = name;
    seen.value.data = NULL;
    seen.wanted_name = wanted ? wanted->name : NULL;
    seen.allowed = got && wanted ? allowance(verdict, name, got, wanted) : 0;
    verdict->compared += got && wanted;

    double worst = 0;
    bool is_masked = false;
    for (size_t i = 0; i < seen.value.count; i++) {
        const double a = acl_tensor_element(got ? got : wanted, i);
        const double b = got && wanted ? acl_tensor_element(wanted, i) : a;
        const double error = a == INFINITY ? INFINITY : error_between(a, b);
        const bool first_mask = !is_masked && error == 0 && a == -INFINITY;
        is_masked |= first_mask;
        seen.wrong_count += error > seen.allowed;
        if (error > worst || (isnan(a) && !isnan(seen.got)) ||
            (first_mask && worst <= seen.allowed)) {
            worst = fmax(error, first_mask ? seen.allowed : 0);
            seen.element = i;
            seen.got = a;
            seen.wanted = b;
        }
    }
    if (seen.wrong_count > 0) {
        seen.kind = isnan(seen.got) ? RUN_NAN : isinf(seen.got) ? RUN_INFINITE : RUN_DIVERGES;
        verdict->fault = seen;
        return;
    }
    if (seen.allowed > 0 && !is_masked)
        verdict->closest_call = fmax(verdict->closest_call, worst / seen.allowed);
    follow_masks(verdict, &seen, is_masked);
}

const run_fault *run_first_fault(const run_verdict *verdict)
{
    if (verdict->mask.kind != RUN_SOUND && verdict->fault.kind != RUN_DIVERGES)
        return &verdict->mask;
    return verdict->fault.kind != RUN_SOUND ? &verdict->fault : NULL;
}
