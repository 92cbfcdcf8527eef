/* The outcome of --verify, for people and as JSON. */

#include "tools/common/text.h"
#include "tools/run/debug/verdict.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *key, *words;
} kinds[] = {
    [RUN_DIVERGES] = {"diverges", "diverges"},
    [RUN_NAN] = {"nan", "turns NaN"},
    [RUN_INFINITE] = {"infinite", "turns infinite"},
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
    if (fault->step && fault->step->node_count > 0 && !is_shared)
        found.node = run_main_node(&verdict->names, fault->step);
    size_t rest = fault->element;
    for (int axis = fault->value.rank - 1; axis >= 0; axis--) {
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

static void print_detail(char **text)
{
    char *safe = cli_printable(*text);
    fprintf(stderr, "  %s\n", safe);
    free(safe);
    free(*text);
    *text = NULL;
}

static void print_element(const run_verdict *verdict, const run_fault *fault, const culprit *found)
{
    char *line = cli_format("element  [");
    for (int axis = 0; axis < fault->value.rank; axis++)
        cli_append(&line, "%s%lld", axis ? "," : "", (long long)found->index[axis]);
    cli_append(&line, "] is %.7g", fault->got);
    if (!fault->has_got)
        cli_append(&line, " in %s; the run itself does not keep this value", standard_of(verdict));
    else if (fault->has_wanted)
        cli_append(&line, ", and %.7g in %s", fault->wanted, standard_of(verdict));
    print_detail(&line);
    if (fault->kind != RUN_DIVERGES)
        return;
    line = cli_format("extent   %zu of %zu elements are off by more than %.3g", fault->wrong_count,
                      fault->value.count, fault->allowed);
    print_detail(&line);
}

static void print_fault(const run_verdict *verdict, const run_fault *fault, const culprit *found)
{
    char *line = cli_format("%s", verdict->flags->model);
    if (found->node && found->node->line > 0)
        cli_append(&line, ":%d", found->node->line);
    cli_error("%s: %s '%s' %s", line, found->node ? found->node->op : "value",
              found->node ? found->node->name : fault->value.name, kinds[fault->kind].words);
    free(line);

    if (found->step) {
        char *nodes = cli_join(found->step->nodes, found->step->node_count, ", ");
        line = cli_format("step     %s (%s, on %s)", nodes, found->step->algorithm,
                          found->step->backend);
        print_detail(&line);
        free(nodes);
    }
    char *shape = cli_tensor_text(&fault->value);
    line = cli_format("value    '%s', %s", fault->value.name, shape);
    const char *theirs = name_in_file(verdict, fault);
    if (theirs && strcmp(theirs, fault->value.name) != 0)
        cli_append(&line, ", which %s calls '%s'", standard_of(verdict), theirs);
    print_detail(&line);
    free(shape);
    print_element(verdict, fault, found);
}

static json_t *json_of_fault(const run_verdict *verdict, const run_fault *fault,
                             const culprit *found)
{
    json_t *object = json_object(), *index = json_array();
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
    const run_fault *fault = run_first_fault(verdict);
    const culprit found = fault ? culprit_of(verdict, fault) : (culprit){0};
    if (verdict->flags->json)
        cli_json_print(cli_need(json_pack(
            "{s{sb sI so}}", "verify", "ok", !fault, "compared", (json_int_t)verdict->compared,
            "fault", fault ? json_of_fault(verdict, fault, &found) : json_null())));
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
