/* Records the values of a run, and compares them with the reference back end or with a file. */

#include "tools/run/verify.h"

#include "tools/common/text.h"
#include "tools/run/dump.h"
#include "tools/run/verdict.h"

#include <math.h>
#include <string.h>

/* A value as a step made it. */
typedef struct record {
    acl_tensor value; /* with data of its own */
    const acl_step_info *step;
    acl_tensor rough;    /* as the rounding reference made it, if there is one */
    struct record *next; /* the same value, in the next iteration of a loop */
} record;

/* Every time that a value was made, in order. */
typedef struct history {
    record *first, *last;
    const record *unjudged; /* the first that has yet to be judged, or NULL */
    record *unrounded;      /* the first that the rounding reference has yet to make, or NULL */
    size_t count, judged;
    const struct expectation *wanted; /* of the last, from a file; or NULL */
} history;

/* The session's `observed` shows the values of the run. Its `standard` is the reference, or shows
 * what the run does not keep. As each sees every input once, their states follow the session's. */
typedef struct verifier {
    run_session *session;
    run_verdict verdict;
    ACL_LIST(history *) histories;
    acl_map recorded; /* the same, by name */
} verifier;

static history *history_of(const verifier *self, const char *name)
{
    return acl_map_get(&self->recorded, name);
}

static void keep(verifier *self, const char *name, const acl_tensor *value,
                 const acl_step_info *step)
{
    acl_arena *arena = cli_scratch();
    record *kept =
        acl_duplicate(arena, &(record){run_copy_tensor(name, value), step}, 1, sizeof *kept);
    history *all = history_of(self, name);
    if (all) {
        all->last = all->last->next = kept;
        all->count++;
        return;
    }
    all = acl_duplicate(arena, &(history){kept, kept, kept, kept, 1}, 1, sizeof *all);
    acl_map_put(arena, &self->recorded, kept->value.name, all);
    ACL_PUSH(arena, self->histories, all);
}

/* The plan changes as the run reaches other parts of the graph, so the step is copied. */
static void keep_observed(void *context, size_t index, const acl_tensor *value)
{
    verifier *self = context;
    const acl_step_info *step = acl_plan_step(acl_executor_plan(self->session->observed), index);
    if (!step) {
        keep(self, value->name, value, NULL);
        return;
    }
    const char **nodes = ACL_NEW_ARRAY(cli_scratch(), const char *, step->node_count);
    for (size_t i = 0; i < step->node_count; i++)
        nodes[i] = cli_copy(step->nodes[i]);
    const acl_step_info copy = {step->node_count, nodes, step->backend,
                                step->algorithm ? cli_copy(step->algorithm) : NULL};
    keep(self, value->name, value, acl_duplicate(cli_scratch(), &copy, 1, sizeof copy));
}

/* Judges the next time that a value was made, and returns its record. */
static const record *judge_next(verifier *self, history *all, const acl_tensor *wanted)
{
    const record *got = all->unjudged;
    all->unjudged = got->next;
    all->judged++;
    self->verdict.times_made = all->count > 1 ? all->judged : 0;
    run_judge(&self->verdict, got->value.name, &got->value, wanted, got->step);
    self->verdict.times_made = 0;
    return got;
}

static cli_status settle(const verifier *self, acl_status status)
{
    return cli_settle(status, self->session->report, self->session->flags->model);
}

static cli_status lead(const verifier *self, const cli_engine_flags *flags, acl_executor **follower)
{
    return settle(self, run_session_lead(self->session, self->session->model, flags, follower));
}

static cli_status observe_run(verifier *self)
{
    run_session *session = self->session;
    cli_status status = CLI_DONE;
    if (!session->observed)
        status = settle(self,
                        acl_executor_clone(session->executor, &session->observed, session->report));
    if (status == CLI_DONE)
        status = lead(self, &session->flags->engine, &session->observed);
    if (status == CLI_DONE)
        status = settle(
            self, acl_executor_observe(session->observed, keep_observed, self, session->report));
    return status;
}

/* ---- What int8 arithmetic may cost ---------------------------------------------------------- */

/* That depends on the data: one large element costs the rest of its block their precision. So a
 * second reference rounds x in each layer that may, and a step may be off by a multiple of what
 * that changes in its result, whatever else is fused into it. */
static const double rounding_margin = 2;

/* It runs once on every input, so that its state follows the run's. */
static struct rounding_reference {
    bool is_made;
    acl_model *model; /* NULL if no layer may round */
    acl_executor *executor;
} rounding;

static void destroy_rounding(void *resource)
{
    const struct rounding_reference *reference = resource;
    acl_executor_destroy(reference->executor);
    acl_model_destroy(reference->model);
}

static cli_status make_rounding_reference(verifier *self)
{
    if (rounding.is_made)
        return CLI_DONE;
    rounding.is_made = true;
    acl_arena_defer(cli_arena(), destroy_rounding, &rounding);
    return settle(self, acl_model_copy_rounding(self->session->model, &rounding.model,
                                                self->session->report));
}

static void go_on_from(const record *got, const acl_tensor *reference)
{
    if (got->value.bytes == reference->bytes && reference->bytes > 0)
        memcpy(reference->data, got->value.data, reference->bytes);
}

static void keep_rough(void *context, size_t step, const acl_tensor *rough)
{
    (void)step;
    history *all = history_of(context, rough->name);
    record *got = all ? all->unrounded : NULL;
    if (!got)
        return;
    all->unrounded = got->next;
    got->rough = run_copy_tensor(got->value.name, rough);
    go_on_from(got, rough);
}

static double cost_of_rounding(const acl_tensor *rough, const acl_tensor *exact)
{
    double most = 0;
    for (size_t i = 0; rough->count == exact->count && i < exact->count; i++) {
        const double change = fabs(acl_tensor_element(rough, i) - acl_tensor_element(exact, i));
        most = isfinite(change) ? fmax(most, change) : most;
    }
    return most;
}

/* ---- Against the reference ------------------------------------------------------------------ */

/* The reference goes on from the run's own value. So each step is judged on the operands that it
 * really had, and rounding neither adds up nor tips a later quantisation or comparison. */
static void judge_observed(void *context, size_t step, const acl_tensor *wanted)
{
    (void)step;
    verifier *self = context;
    history *all = history_of(self, wanted->name);
    if (!all || !all->unjudged) {
        run_judge(&self->verdict, cli_copy(wanted->name), NULL, wanted, NULL);
        return;
    }
    self->verdict.slack = rounding_margin * cost_of_rounding(&all->unjudged->rough, wanted);
    go_on_from(judge_next(self, all, wanted), wanted);
    self->verdict.slack = 0;
}

static cli_status verify_by_reference(verifier *self)
{
    const acl_executor *executor = self->session->executor;
    const cli_engine_flags *given = &self->session->flags->engine;
    const cli_engine_flags flags = {.backend = "reference",
                                    .no_range_checks = given->no_range_checks,
                                    .threads = given->threads,
                                    .dims = given->dims,
                                    .dumps = given->dumps};
    for (size_t i = 0; i < self->session->input_count; i++) {
        const acl_tensor *input = acl_executor_input(executor, i);
        run_judge(&self->verdict, input->name, input, NULL, NULL);
    }
    cli_status status = lead(self, &flags, &self->session->standard);
    if (status == CLI_DONE)
        status = make_rounding_reference(self);
    if (status == CLI_DONE && rounding.model)
        status = settle(
            self, run_session_lead(self->session, rounding.model, &flags, &rounding.executor));
    if (status == CLI_DONE && rounding.model)
        status = settle(
            self, acl_executor_observe(rounding.executor, keep_rough, self, self->session->report));
    if (status == CLI_DONE)
        status = settle(self, acl_executor_observe(self->session->standard, judge_observed, self,
                                                   self->session->report));
    const bool is_sound = status == CLI_DONE && self->verdict.fault.kind == RUN_SOUND;
    /* The outputs have been through a last change of layout or precision, or a download. */
    for (size_t i = 0; is_sound && i < acl_executor_output_count(executor); i++) {
        const char *name = acl_plan_output_source(self->verdict.names.plan, i);
        self->verdict.compared -= history_of(self, name) != NULL; /* it counts once */
        run_judge(&self->verdict, name, acl_executor_output(executor, i),
                  acl_executor_output(self->session->standard, i), NULL);
    }
    return status;
}

/* ---- Against a file ------------------------------------------------------------------------- */

/* A tensor of the file. Several may stand for one value, under different names. */
typedef struct expectation {
    acl_tensor tensor;
    const struct expectation *next; /* for the same value */
} expectation;

/* The value that an output of this name shows, or NULL. The name in a .npy file is empty. */
static const char *value_shown(const acl_executor *executor, const char *name)
{
    const acl_plan *plan = acl_executor_plan(executor);
    for (size_t i = 0; i < acl_plan_output_count(plan); i++)
        if (!*name || strcmp(acl_plan_output_name(plan, i), name) == 0)
            return acl_plan_output_source(plan, i);
    return NULL;
}

static const char *value_meant(const verifier *self, const char *name)
{
    const char *value = value_shown(self->session->executor, name);
    value = value ? value : value_shown(self->session->standard, name);
    const size_t aliased = acl_model_find_output(self->session->model, name);
    if (!value && aliased != SIZE_MAX)
        value = acl_plan_output_source(acl_executor_plan(self->session->executor), aliased);
    return value ? value : name;
}

static void keep_outputs(verifier *self, const acl_executor *executor)
{
    for (size_t i = 0; i < acl_executor_output_count(executor); i++) {
        const char *name = acl_plan_output_source(acl_executor_plan(executor), i);
        if (!history_of(self, name))
            keep(self, name, acl_executor_output(executor, i), NULL);
    }
}

/* The flags of the run, with an output for each name of the file that is not one already. */
static cli_engine_flags flags_for_file(const verifier *self, const acl_tensor_file *file,
                                       bool observed_too)
{
    cli_engine_flags flags = self->session->flags->engine;
    flags.dumps = (cli_words){0};
    for (size_t i = 0; i < acl_tensor_file_count(file); i++) {
        const char *name = acl_tensor_file_tensor(file, i)->name;
        if (!value_shown(self->session->executor, name) &&
            (observed_too || !history_of(self, name)))
            ACL_PUSH(cli_scratch(), flags.dumps, name);
    }
    return flags;
}

/* A second executor has an output for each name in the file, and so tells which value it means. A
 * value in a branch or a loop cannot be an output, and goes by the name that it was observed under.
 * The executor runs only for what fusion hides, for constants, and to keep its state in step. */
static cli_status keep_hidden_values(verifier *self, const acl_tensor_file *file)
{
    run_session *session = self->session;
    cli_engine_flags flags = flags_for_file(self, file, true);
    cli_status status = CLI_DONE;
    if (flags.dumps.count &&
        run_session_lead(session, session->model, &flags, &session->standard) != ACL_OK) {
        acl_report_clear(session->report);
        flags = flags_for_file(self, file, false);
        status = lead(self, &flags, &session->standard);
    }
    bool lacks_some = status == CLI_DONE && flags.dumps.count && run_session_is_ordered(session);
    for (size_t i = 0; i < flags.dumps.count && status == CLI_DONE; i++)
        lacks_some |= !history_of(self, value_meant(self, flags.dumps.items[i]));
    if (lacks_some)
        status = settle(self, acl_executor_run(self->session->standard, self->session->report));
    if (lacks_some && status == CLI_DONE)
        keep_outputs(self, self->session->standard);
    return status;
}

/* Fills in one of `all` for each tensor of the file, and gives it to its record. */
static cli_status pair_up(verifier *self, const acl_tensor_file *file, expectation *all)
{
    for (size_t i = 0; i < acl_tensor_file_count(file); i++) {
        const acl_tensor *tensor = acl_tensor_file_tensor(file, i);
        const char *value = value_meant(self, tensor->name);
        const char *name = *tensor->name ? tensor->name : value;
        history *made = history_of(self, value);
        if (!made)
            return cli_error("%s holds '%s', which this run did not make",
                             self->session->flags->expected, name);
        const record *got = made->last;
        if (!run_have_same_shape(&got->value, tensor))
            return cli_error("%s holds %s for '%s', which is %s in the graph",
                             self->session->flags->expected, cli_tensor_text(tensor), name,
                             cli_tensor_text(&got->value));
        /* Integers of the value's own type are taken as they are stored, under its scales. */
        all[i] =
            (expectation){tensor->type == got->value.type ? got->value : *tensor, made->wanted};
        all[i].tensor.data = tensor->data;
        all[i].tensor.name = name;
        made->wanted = &all[i];
    }
    return CLI_DONE;
}

/* A file gives a value in a loop as it is in the last iteration. */
static void judge_history(verifier *self, history *all)
{
    while (all && all->unjudged) {
        const expectation *wanted = all->unjudged == all->last ? all->wanted : NULL;
        const record *got = judge_next(self, all, wanted ? &wanted->tensor : NULL);
        while (wanted && (wanted = wanted->next))
            run_judge(&self->verdict, got->value.name, &got->value, &wanted->tensor, got->step);
    }
}

static void judge_in_order(verifier *self)
{
    const run_names *names = &self->verdict.names;
    for (size_t i = 0; i < self->histories.count; i++)
        if (!run_producer_of(names, self->histories.items[i]->first->value.name))
            judge_history(self, self->histories.items[i]);
    for (size_t i = 0; i < acl_plan_node_count(names->plan); i++) {
        const acl_node_info *node = acl_plan_node(names->plan, i);
        for (size_t k = 0; k < node->result_count; k++)
            if (node->results[k])
                judge_history(self, history_of(self, node->results[k]->name));
    }
}

static cli_status verify_by_file(verifier *self, const acl_tensor_file *file)
{
    const run_session *session = self->session;
    const size_t outputs = acl_model_output_count(session->model);
    if (acl_tensor_file_count(file) == 0)
        return cli_error("%s holds no tensors to verify against", session->flags->expected);
    if (!*acl_tensor_file_tensor(file, 0)->name && outputs != 1)
        return cli_error("%s holds one tensor without a name, and the model has %zu outputs; give "
                         "a .safetensors file",
                         session->flags->expected, outputs);
    for (size_t i = 0; i < session->input_count; i++) {
        const acl_tensor *input = acl_executor_input(session->executor, i);
        keep(self, input->name, input, NULL);
    }
    keep_outputs(self, session->executor);
    for (size_t i = 0; i < acl_executor_output_count(session->executor); i++) {
        /* What counts is what the caller gets, after the last change of layout. */
        const acl_tensor *output = acl_executor_output(session->executor, i);
        const char *name = acl_plan_output_source(self->verdict.names.plan, i);
        history_of(self, name)->last->value = run_copy_tensor(name, output);
    }
    cli_status status = keep_hidden_values(self, file);
    expectation *wanted = ACL_NEW_ARRAY(cli_scratch(), expectation, acl_tensor_file_count(file));
    if (status == CLI_DONE)
        status = pair_up(self, file, wanted);
    if (status == CLI_DONE)
        judge_in_order(self);
    return status;
}

cli_status run_verify(run_session *session)
{
    const char *path = session->flags->expected;
    verifier self = {session, {session->flags, run_names_of(acl_executor_plan(session->executor))}};
    acl_tensor_file *file = NULL;
    cli_status status = observe_run(&self);
    if (status == CLI_DONE && path)
        status =
            cli_settle(acl_tensor_file_load(path, &file, session->report), session->report, path);
    if (status == CLI_DONE)
        status = file ? verify_by_file(&self, file) : verify_by_reference(&self);
    if (status == CLI_DONE)
        status = run_print_verdict(&self.verdict);

    acl_tensor_file_destroy(file);
    return status;
}
