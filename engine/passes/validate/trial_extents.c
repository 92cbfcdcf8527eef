/* Validates a graph at a few sizes of its free extents. */

#include "passes/validate/trial_extents.h"

#include "base/diagnostics/own_report.h"

/* What to try for free extents. Most networks take a multiple of their largest stride. */
static const int64_t trial_sizes[] = {256, 224, 512, 32, 3, 1};

acl_bindings acl_bind_free_extents(acl_arena *arena, const acl_graph *source,
                                   const acl_bindings *given, int64_t size)
{
    acl_bindings bindings = *given;
    bindings.dims.capacity = bindings.dims.count; /* shared until it grows */
    acl_map bound = {0};
    acl_bind_extents(arena, source, &bindings, &bound, acl_report_in(arena));
    for (size_t i = 0; i < source->inputs.count; i++) {
        const acl_declaration *declared = source->inputs.items[i].value->declared;
        for (int axis = 0; declared && axis < declared->desc.rank; axis++) {
            const char *name = declared->extent_names[axis];
            if (name && !acl_map_get(&bound, name))
                ACL_PUSH(arena, bindings.dims, (acl_dim){name, size});
        }
    }
    return bindings;
}

int64_t acl_find_trial_size(acl_arena *arena, const acl_graph *source, const acl_validation *given)
{
    for (size_t i = 0; i < ACL_COUNT(trial_sizes); i++) {
        acl_arena *brief = acl_arena_child(arena);
        acl_bindings bindings =
            acl_bind_free_extents(brief, source, given->bindings, trial_sizes[i]);
        acl_validation validation = *given;
        validation.purpose = ACL_FOR_LOADING;
        validation.bindings = &bindings;
        acl_report *report = acl_report_in(brief);
        acl_validate(brief, source, &validation, report);
        bool fits = acl_report_errors(report) == 0;
        bool matters = bindings.dims.count > given->bindings->dims.count;
        acl_arena_destroy(brief);
        if (fits)
            return trial_sizes[i];
        if (!matters)
            break;
    }
    return 0;
}

acl_bindings acl_trial_extents(acl_arena *arena, const acl_graph *source,
                               const acl_validation *given)
{
    int64_t size = acl_find_trial_size(arena, source, given);
    return size ? acl_bind_free_extents(arena, source, given->bindings, size) : *given->bindings;
}
