/* Compares the values of a run with those that are expected, and reports the first fault. */

#include "tools/run/verdict.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/desc.h"
#include "tools/common/json.h"
#include "tools/common/text.h"

/* An element may be off by a share of the value's largest, and by a floor near zero. */
typedef struct tolerance {
    double share, floor;
} tolerance;

static const tolerance f32_tolerance = {1e-3, 1e-7}, f16_tolerance = {2e-2, 0x1p-14};
/* Against the reference only: a file's doubles may have come by way of f32. */
static const tolerance f64_tolerance = {1e-9, 1e-15};

static bool involves_f16(const run_verdict *verdict, const char *name, const acl_tensor *got)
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
    if (got->type == ACL_F64 && !verdict->flags->expected)
        limit = f64_tolerance;
    else if (acl_type_is_float(got->type))
        limit = wanted->type == ACL_F16 || involves_f16(verdict, name, got) ? f16_tolerance
                                                                            : f32_tolerance;
    if (verdict->flags->tolerance >= 0)
        limit = (tolerance){verdict->flags->tolerance};
    else /* one quantisation step, with room for the rounding of its ends */
        for (size_t i = 0; i < got->scale_count; i++)
            limit.floor = fmax(limit.floor, 1.5 * got->scales[i]);
    double largest = 0;
    for (size_t i = 0; i < wanted->count; i++) {
        const double size = fabs(acl_tensor_element(wanted, i));
        largest = size > largest && isfinite(size) ? size : largest;
    }
    return fmax(limit.share * largest, limit.floor) +
           (verdict->flags->tolerance >= 0 ? 0 : verdict->slack);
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

bool run_have_same_shape(const acl_tensor *a, const acl_tensor *b)
{
    for (int i = 0, k = 0;; i++, k++) {
        while (i < a->rank && a->shape[i] == 1)
            i++;
        while (k < b->rank && b->shape[k] == 1)
            k++;
        if (i == a->rank || k == b->rank || a->shape[i] != b->shape[k])
            return i == a->rank && k == b->rank;
    }
}

void run_judge(run_verdict *verdict, const char *name, const acl_tensor *got,
               const acl_tensor *wanted, const acl_step_info *step)
{
    if (verdict->fault.kind != RUN_SOUND)
        return;
    run_fault seen = {.value = got ? *got : *wanted,
                      .step = step,
                      .has_got = got,
                      .has_wanted = wanted,
                      .times_made = verdict->times_made};
    seen.value.name = name;
    seen.value.data = NULL;
    seen.wanted_name = wanted ? wanted->name : NULL;
    seen.allowed = got && wanted ? allowance(verdict, name, got, wanted) : 0;
    verdict->compared += got && wanted;
    if (got && wanted && !run_have_same_shape(got, wanted)) {
        seen.kind = RUN_MISSHAPEN;
        seen.wanted_text = cli_tensor_text(wanted);
        verdict->fault = seen;
        return;
    }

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

/* The first fault once all are judged, or NULL. */
static const run_fault *first_fault(const run_verdict *verdict)
{
    if (verdict->mask.kind != RUN_SOUND && verdict->fault.kind != RUN_DIVERGES &&
        verdict->fault.kind != RUN_MISSHAPEN)
        return &verdict->mask;
    return verdict->fault.kind != RUN_SOUND ? &verdict->fault : NULL;
}

/* ---- The report ------------------------------------------------------------------------------ */

static const struct {
    const char *key, *words;
} kinds[] = {
    [RUN_DIVERGES] = {"diverges", "diverges"},
    [RUN_NAN] = {"nan", "turns NaN"},
    [RUN_INFINITE] = {"infinite", "turns infinite"},
    [RUN_MISSHAPEN] = {"shape", "gives another shape"},
};

/* Where a fault is in the graph. Both may be NULL. */
typedef struct culprit {
    const acl_node_info *node;
    const acl_step_info *step;
    int64_t index[ACL_MAX_RANK]; /* of the worst element */
} culprit;

/* Copies and changes of layout bear a node's name too, but do no arithmetic. */
static const acl_step_info *step_of(const acl_plan *plan, const acl_node_info *node)
{
    const acl_step_info *best = NULL;
    for (size_t i = 0; node && node->backend && i < acl_plan_step_count(plan); i++) {
        const acl_step_info *step = acl_plan_step(plan, i);
        for (size_t k = 0; k < step->node_count; k++)
            if (strcmp(step->nodes[k], node->name) == 0 &&
                (!best || step->multiply_adds >= best->multiply_adds))
                best = step;
    }
    return best;
}

static culprit culprit_of(const run_verdict *verdict, const run_fault *fault)
{
    culprit found = {run_producer_of(&verdict->names, fault->value.name), fault->step};
    if (!found.step)
        found.step = step_of(verdict->names.plan, found.node);
    /* A kernel's fault shows in the last of its nodes, and is put down to the one it is for. */
    const bool is_shared = !fault->has_got || (fault->has_wanted && !isfinite(fault->wanted));
    const acl_node_info *chief = fault->step ? run_main_node(&verdict->names, fault->step) : NULL;
    if (chief && !is_shared)
        found.node = chief;
    size_t rest = fault->element;
    for (int axis = fault->value.rank - 1; rest > 0 && axis >= 0; axis--) {
        found.index[axis] = (int64_t)(rest % (size_t)fault->value.shape[axis]);
        rest /= (size_t)fault->value.shape[axis];
    }
    return found;
}

static const char *standard_of(const run_verdict *verdict)
{
    return verdict->flags->expected ? verdict->flags->expected : "the reference";
}

/* The value's name in the file of --expected, or NULL. */
static const char *name_in_file(const run_verdict *verdict, const run_fault *fault)
{
    return verdict->flags->expected ? fault->wanted_name : NULL;
}

static void print_detail(const char *title, const char *text)
{
    fprintf(stderr, "  %-9s%s\n", title, cli_printable(text));
}

static void print_element(const run_verdict *verdict, const run_fault *fault, const culprit *found)
{
    cli_text line = {0};
    const int digits = fault->value.type == ACL_F64 ? 16 : 7;
    cli_append(&line, "%s is %.*g", acl_phrase_ints(found->index, (size_t)fault->value.rank).text,
               digits, fault->got);
    if (!fault->has_got)
        cli_append(&line, " in %s; the run itself does not keep this value", standard_of(verdict));
    else if (fault->has_wanted)
        cli_append(&line, ", and %.*g in %s", digits, fault->wanted, standard_of(verdict));
    print_detail("element", line.items);
    if (fault->kind == RUN_DIVERGES)
        print_detail("extent", cli_format("%zu of %zu elements are off by more than %.3g",
                                          fault->wrong_count, fault->value.count, fault->allowed));
}

static void print_fault(const run_verdict *verdict, const run_fault *fault, const culprit *found)
{
    const acl_node_info *node = found->node;
    const acl_step_info *step = found->step;
    cli_error("%s%s: %s '%s' %s", verdict->flags->model,
              node && node->line > 0 ? cli_format(":%d", node->line) : "",
              node ? node->op : "value", node ? node->name : fault->value.name,
              kinds[fault->kind].words);
    if (step)
        print_detail("step",
                     cli_format("%s (%s, on %s)", cli_join(step->nodes, step->node_count, ", "),
                                step->algorithm, step->backend));
    cli_text line = {0};
    cli_append(&line, "'%s', %s", fault->value.name, cli_tensor_text(&fault->value));
    const char *theirs = name_in_file(verdict, fault);
    if (theirs && strcmp(theirs, fault->value.name) != 0)
        cli_append(&line, ", which %s calls '%s'", standard_of(verdict), theirs);
    print_detail("value", line.items);
    if (fault->times_made)
        print_detail("loop", cli_format("iteration %zu", fault->times_made - 1));
    if (fault->kind == RUN_MISSHAPEN)
        print_detail("shape", cli_format("%s in %s", fault->wanted_text, standard_of(verdict)));
    else
        print_element(verdict, fault, found);
}

static json_t *json_of_fault(const run_verdict *verdict, const run_fault *fault,
                             const culprit *found)
{
    json_t *object = json_object();
    cli_json_set(object, "kind", cli_json_text(kinds[fault->kind].key));
    cli_json_set(object, "file", cli_json_text(verdict->flags->model));
    if (found->node) {
        cli_json_set(object, "line", json_integer(found->node->line));
        cli_json_set(object, "node", cli_json_text(found->node->name));
        cli_json_set(object, "op", cli_json_text(found->node->op));
    }
    if (found->step) {
        cli_json_set(object, "nodes", cli_json_texts(found->step->nodes, found->step->node_count));
        cli_json_set(object, "algorithm", cli_json_text(found->step->algorithm));
        cli_json_set(object, "backend", cli_json_text(found->step->backend));
    }
    cli_json_set(object, "value", cli_json_text(fault->value.name));
    if (name_in_file(verdict, fault))
        cli_json_set(object, "name_in_file", cli_json_text(name_in_file(verdict, fault)));
    cli_json_describe(object, &fault->value);
    if (fault->times_made)
        cli_json_set(object, "iteration", json_integer((json_int_t)fault->times_made - 1));
    if (fault->kind == RUN_MISSHAPEN)
        return object;
    json_t *index = json_array();
    for (int axis = 0; axis < fault->value.rank; axis++)
        json_array_append_new(index, json_integer(found->index[axis]));
    cli_json_set(object, "element", index);
    cli_json_set(object, "got", fault->has_got ? cli_json_number(fault->got) : json_null());
    cli_json_set(object, "expected",
                 fault->has_wanted ? cli_json_number(fault->wanted) : json_null());
    cli_json_set(object, "allowed", cli_json_number(fault->allowed));
    return object;
}

cli_status run_print_verdict(const run_verdict *verdict)
{
    const run_fault *fault = first_fault(verdict);
    const culprit found = fault ? culprit_of(verdict, fault) : (culprit){0};
    if (verdict->flags->json)
        cli_json_print_as(
            cli_need(json_pack("{s{sb sI so}}", "verify", "ok", !fault, "compared",
                               (json_int_t)verdict->compared, "fault",
                               fault ? json_of_fault(verdict, fault, &found) : json_null())),
            verdict->fault.value.type);
    else if (!fault && !verdict->flags->csv)
        cli_print_line(
            "verified: %zu value%s with %s; the worst error is %.2g%% of what is allowed",
            verdict->compared, verdict->compared == 1 ? " agrees" : "s agree", standard_of(verdict),
            100 * verdict->closest_call);
    if (!fault)
        return CLI_DONE;
    cli_flush();
    print_fault(verdict, fault, &found);
    return CLI_REFUSED;
}
