/* Checks what a graph declares: its inputs, its constants, and what `out` says of a result. */

#include <math.h>

#include "base/element.h"
#include "formats/model.h"
#include "formats/tensors/stored.h"
#include "passes/lazy_constant.h"
#include "passes/validate/checker.h"

bool acl_may_look_at(acl_checker *checker, acl_location where, int64_t indices, int64_t scales)
{
    enum { MOST = 64000000, SCALE_COST = 4 }; /* scales take memory as well as time */
    if (checker->looked_at > MOST)
        return indices == 0 && scales == 0;
    checker->looked_at += (double)indices + SCALE_COST * (double)scales;
    return checker->looked_at <= MOST ||
           acl_report_error(
               checker->report, where,
               "the constant indices and scales that the nodes read are over the limit "
               "of %d here, with each scale counted as %d",
               MOST, SCALE_COST);
}

/* The numbers of the constant that holds scales or zero points, as `type`; or NULL. */
static const void *fetch_numbers(acl_checker *checker, const acl_declaration *declared,
                                 const char *subject, const acl_value *constant, acl_type type,
                                 size_t *count)
{
    if (constant->broken)
        return NULL;
    const acl_declaration *own = constant->declared;
    bool plain = constant->kind == ACL_CONSTANT && !(own && (own->scales || own->zero_points));
    acl_value *value = plain ? acl_checked_value(checker, constant) : NULL;
    if (value && !value->known)
        return NULL;
    if (!value || value->desc.rank > 1 || acl_desc_count(&value->desc) == 0 ||
        !acl_desc_is(&value->desc, type == ACL_F32 ? ACL_FLOAT_TYPES : ACL_INTEGER_TYPES)) {
        acl_report_error(checker->report, declared->where,
                         "%s takes its %s from '%s', which must be a constant list of %s", subject,
                         type == ACL_F32 ? "scales" : "zero points", constant->name,
                         type == ACL_F32 ? "floats" : "integers");
        return NULL;
    }
    if (!acl_may_look_at(checker, declared->where, 0, acl_desc_count(&value->desc)))
        return NULL;
    acl_desc wanted = value->desc;
    wanted.type = type;
    *count = (size_t)acl_desc_count(&wanted);
    void *numbers = acl_allocate(checker->graph->arena, *count, acl_type_size(type));
    if (!checker->validation->random_weights && acl_constant_data(checker->graph->arena, value))
        acl_convert(&value->desc, value->data, &wanted, numbers);
    else /* without the weights, any that are valid will do */
        for (size_t i = 0; type == ACL_F32 && i < *count; i++)
            ((float *)numbers)[i] = ACL_RANDOM_WEIGHT_SCALE;
    return numbers;
}

static bool fetch_quantisation(acl_checker *checker, const acl_declaration *declared,
                               const char *subject, acl_quantisation *quant)
{
    size_t zero_point_count = quant->count;
    if (declared->scales)
        quant->scales =
            fetch_numbers(checker, declared, subject, declared->scales, ACL_F32, &quant->count);
    if (declared->zero_points)
        quant->zero_points = fetch_numbers(checker, declared, subject, declared->zero_points,
                                           ACL_I32, &zero_point_count);
    if (!quant->scales || !quant->zero_points)
        return false;
    if (zero_point_count == quant->count)
        return true;
    if (zero_point_count != 1)
        return acl_report_error(checker->report, declared->where,
                                "%s has %zu scales but %zu zero points", subject, quant->count,
                                zero_point_count);
    int32_t *repeated = ACL_NEW_ARRAY(checker->graph->arena, int32_t, quant->count);
    for (size_t i = 0; i < quant->count; i++)
        repeated[i] = quant->zero_points[0];
    quant->zero_points = repeated;
    return true;
}

static bool check_quantisation(const acl_checker *checker, const acl_declaration *declared,
                               const char *subject, const acl_desc *desc)
{
    const acl_quantisation *quant = &desc->quant;
    acl_report *report = checker->report;
    acl_location where = declared->where;
    if (!(ACL_TYPE_BIT(desc->type) & ACL_INTEGER_TYPES))
        return acl_report_error(report, where,
                                "%s has a scale, so it needs an integer type, not %s", subject,
                                acl_type_name(desc->type));
    const acl_integer_range range = acl_range_of(desc->type, declared->bits);
    for (size_t i = 0; i < quant->count; i++) {
        if (!(quant->scales[i] > 0) || !isfinite(quant->scales[i]))
            return acl_report_error(report, where, "%s has the scale %g; a scale must be above 0",
                                    subject, quant->scales[i]);
        if (quant->zero_points[i] < range.lowest || quant->zero_points[i] > range.highest)
            return acl_report_error(report, where, "%s has the zero point %d, which %s cannot hold",
                                    subject, (int)quant->zero_points[i], range.name);
    }
    if (quant->count == 1 || !declared->has_shape)
        return true;
    if (quant->axis < 0 || quant->axis >= desc->rank)
        return acl_report_error(report, where, "%s has scales along axis %d, but its rank is %d",
                                subject, quant->axis, desc->rank);
    if (desc->shape[quant->axis] != (int64_t)quant->count)
        return acl_report_error(report, where, "%s has %zu scales for axis %d of %s", subject,
                                quant->count, quant->axis, acl_desc_phrase(desc).text);
    return true;
}

bool acl_resolve_declaration(acl_checker *checker, const acl_declaration *declared,
                             const char *owner, const char *subject, acl_desc *desc)
{
    *desc = declared->desc;
    bool bound = acl_bind_shape(&checker->extents, declared, owner, desc);
    if (!acl_check_declared_size(declared, subject, desc, checker->report))
        return false;
    if (desc->quant.count == 0)
        return bound;
    return fetch_quantisation(checker, declared, subject, &desc->quant) && bound &&
           check_quantisation(checker, declared, subject, desc);
}

/* A tool that wants no lazy constants goes on to read the source's
 * constants too. */
void acl_begin_reading(const acl_checker *checker)
{
    if (!checker->validation->allows_lazy)
        acl_model_settle(checker->source);
    acl_files_are_unchanged(checker->source->files_arena ? checker->source->files_arena
                                                         : checker->source->arena,
                            checker->report);
}

static const char *kind_of(const acl_graph *graph, const acl_value *value)
{
    for (size_t i = 0; value->kind == ACL_INPUT && i < graph->states.count; i++)
        if (graph->states.items[i].value == value)
            return "state";
    return value->kind == ACL_CONSTANT ? "constant" : "input";
}

acl_value *acl_checked_value(acl_checker *checker, const acl_value *source)
{
    if (checker->values[source->id])
        return checker->values[source->id];
    acl_value *value =
        acl_graph_add_value(checker->graph, source->kind, source->name, source->where);
    checker->values[source->id] = value;
    value->written = source;
    if (source->broken || source->kind == ACL_RESULT) /* a result whose node was never reached */
        return value;

    value->declared = source->declared;
    value->desc = source->desc;
    value->fixed = source->kind == ACL_CONSTANT;
    value->known = true;
    if (source->declared) {
        acl_phrase subject =
            acl_phrase_of("%s '%.200s'", kind_of(checker->source, source), source->name);
        value->known = acl_resolve_declaration(checker, source->declared, source->name,
                                               subject.text, &value->desc);
        value->shape_varies = acl_names_an_extent(source->declared);
    }
    if (value->known && acl_has_contents(source))
        value->key = ACL_HASH_WORDS(ACL_HASH_SEED, source->id);
    const bool is_narrow = source->declared && source->declared->bits && !source->lazy;
    if (value->known && source->data && is_narrow && checker->validation->allows_lazy)
        acl_set_lazy(checker->graph, value,
                     acl_narrow_bytes(checker->graph->arena, value->desc.type, source->data));
    else if (value->known && acl_has_contents(source))
        acl_take_stored(checker->graph, value,
                        &(acl_named_tensor){source->name, value->desc, source->data, source->lazy});
    else if (value->known && value->fixed)
        value->known = acl_find_weights(checker, value, NULL);
    return value;
}
