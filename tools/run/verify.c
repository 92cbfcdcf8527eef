/* Records the values of a run, and compares them with the reference back end or with a file. */

#include "tools/run/verify.h"

#include "tools/common/text.h"
#include "tools/run/verdict.h"

#include <string.h>

typedef struct record {
    acl_tensor value; /* with data of its own */
    const acl_step_info *step;
    const struct expectation *wanted; /* from a file, or NULL */
} record;

typedef struct verifier {
    const run_session *session;
    run_verdict verdict;
    ACL_LIST(record *) records;
    acl_map recorded;     /* the same, by name */
    acl_executor *second; /* the reference, or one that shows what the run does not keep */
} verifier;

static void keep(verifier *self, const char *name, const acl_tensor *value,
                 const acl_step_info *step)
{
    acl_arena *arena = cli_scratch();
    record *kept = acl_duplicate(arena, &(record){*value, step}, 1, sizeof *kept);
    kept->value.name = name;
    kept->value.data = acl_duplicate(arena, value->data, value->bytes, 1);
    acl_map_put(arena, &self->recorded, name, kept);
    ACL_PUSH(arena, self->records, kept);
}

static void keep_observed(void *context, size_t step, const acl_tensor *value)
{
    verifier *self = context;
    const run_names *names = &self->verdict.names;
    keep(self, run_value_named(names, value->name)->name, value, acl_plan_step(names->plan, step));
}

static record *find_record(const verifier *self, const char *name)
{
    return acl_map_get(&self->recorded, name);
}

static cli_status settle(const verifier *self, acl_status status)
{
    return cli_settle(status, self->session->report, self->session->flags->model);
}

/* For the same inputs as the session's. */
static cli_status create_second(verifier *self, const cli_engine_flags *flags)
{
    const run_session *session = self->session;
    acl_options *options;
    if (cli_engine_options(flags, &options) != CLI_DONE)
        return CLI_REFUSED;
    acl_status status = ACL_OK;
    for (size_t i = 0; i < session->input_count && status == ACL_OK; i++) {
        const acl_tensor *input = acl_executor_input(session->executor, i);
        status = acl_options_set_input_shape(options, input->name, input->rank, input->shape);
    }
    if (status == ACL_OK)
        status = acl_executor_create(session->model, options, &self->second, session->report);
    acl_options_destroy(options);
    for (size_t i = 0; i < session->input_count && status == ACL_OK; i++)
        status = acl_executor_set_input_tensor(
            self->second, i, acl_executor_input(session->executor, i), session->report);
    return settle(self, status);
}

/* ---- Against the reference ------------------------------------------------------------------ */

/* The reference goes on from the run's own value. So each step is judged on the operands that it
 * really had, and rounding neither adds up nor tips a later quantisation or comparison. */
static void judge_observed(void *context, size_t step, const acl_tensor *wanted)
{
    (void)step;
    verifier *self = context;
    const record *got = find_record(self, wanted->name);
    run_judge(&self->verdict, run_value_named(&self->verdict.names, wanted->name)->name,
              got ? &got->value : NULL, wanted, got ? got->step : NULL);
    if (got)
        memcpy(wanted->data, got->value.data, wanted->bytes);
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
    cli_status status = create_second(self, &flags);
    if (status == CLI_DONE)
        status = settle(
            self, acl_executor_observe(self->second, judge_observed, self, self->session->report));
    const bool is_sound = status == CLI_DONE && self->verdict.fault.kind == RUN_SOUND;
    /* The outputs have been through a last change of layout or precision, or a download. */
    for (size_t i = 0; is_sound && i < acl_executor_output_count(executor); i++) {
        const char *name = acl_plan_output_source(self->verdict.names.plan, i);
        self->verdict.compared -= find_record(self, name) != NULL; /* it counts once */
        run_judge(&self->verdict, name, acl_executor_output(executor, i),
                  acl_executor_output(self->second, i), NULL);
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
    return value ? value : value_shown(self->second, name);
}

static void keep_outputs(verifier *self, const acl_executor *executor)
{
    for (size_t i = 0; i < acl_executor_output_count(executor); i++) {
        const char *name = acl_plan_output_source(acl_executor_plan(executor), i);
        if (!find_record(self, name))
            keep(self, name, acl_executor_output(executor, i), NULL);
    }
}

/* A second executor has an output for each name in the file, and so tells which value it means. It
 * runs only for those that fusion hides, and for constants. */
static cli_status keep_hidden_values(verifier *self, const acl_tensor_file *file)
{
    cli_engine_flags flags = self->session->flags->engine;
    flags.dumps = (cli_words){0};
    for (size_t i = 0; i < acl_tensor_file_count(file); i++) {
        const char *name = acl_tensor_file_tensor(file, i)->name;
        if (!value_shown(self->session->executor, name))
            ACL_PUSH(cli_scratch(), flags.dumps, name);
    }
    cli_status status = flags.dumps.count ? create_second(self, &flags) : CLI_DONE;
    bool lacks_some = false;
    for (size_t i = 0; i < flags.dumps.count && status == CLI_DONE; i++)
        lacks_some |= !find_record(self, value_meant(self, flags.dumps.items[i]));
    if (lacks_some)
        status = settle(self, acl_executor_run(self->second, self->session->report));
    if (lacks_some && status == CLI_DONE)
        keep_outputs(self, self->second);
    return status;
}

/* But for extents of 1. */
static bool have_same_shape(const acl_tensor *a, const acl_tensor *b)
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

/* Fills in one of `all` for each tensor of the file, and gives it to its record. */
static cli_status pair_up(verifier *self, const acl_tensor_file *file, expectation *all)
{
    for (size_t i = 0; i < acl_tensor_file_count(file); i++) {
        const acl_tensor *tensor = acl_tensor_file_tensor(file, i);
        const char *value = value_meant(self, tensor->name);
        const char *name = *tensor->name ? tensor->name : value;
        record *got = find_record(self, value);
        if (!have_same_shape(&got->value, tensor))
            return cli_error("%s holds %s for '%s', which is %s in the graph",
                             self->session->flags->expected, cli_tensor_text(tensor), name,
                             cli_tensor_text(&got->value));
        /* Integers of the value's own type are taken as they are stored, under its scales. */
        all[i] = (expectation){tensor->type == got->value.type ? got->value : *tensor, got->wanted};
        all[i].tensor.data = tensor->data;
        all[i].tensor.name = name;
        got->wanted = &all[i];
    }
    return CLI_DONE;
}

static void judge_record(verifier *self, const record *got)
{
    if (got && !got->wanted)
        run_judge(&self->verdict, got->value.name, &got->value, NULL, got->step);
    for (const expectation *wanted = got ? got->wanted : NULL; wanted; wanted = wanted->next)
        run_judge(&self->verdict, got->value.name, &got->value, &wanted->tensor, got->step);
}

static void judge_in_order(verifier *self)
{
    const run_names *names = &self->verdict.names;
    for (size_t i = 0; i < self->records.count; i++)
        if (!run_producer_of(names, self->records.items[i]->value.name))
            judge_record(self, self->records.items[i]);
    for (size_t i = 0; i < acl_plan_node_count(names->plan); i++) {
        const acl_node_info *node = acl_plan_node(names->plan, i);
        for (size_t k = 0; k < node->result_count; k++)
            judge_record(self, find_record(self, node->results[k]->name));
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
        const record *kept = find_record(self, acl_plan_output_source(self->verdict.names.plan, i));
        memcpy(kept->value.data, output->data, output->bytes);
    }
    cli_status status = keep_hidden_values(self, file);
    expectation *wanted = ACL_NEW_ARRAY(cli_scratch(), expectation, acl_tensor_file_count(file));
    if (status == CLI_DONE)
        status = pair_up(self, file, wanted);
    if (status == CLI_DONE)
        judge_in_order(self);
    return status;
}

cli_status run_verify(const run_session *session)
{
    const char *path = session->flags->expected;
    verifier self = {session, {session->flags, run_names_of(acl_executor_plan(session->executor))}};
    acl_tensor_file *file = NULL;
    cli_status status = settle(
        &self, acl_executor_observe(session->executor, keep_observed, &self, session->report));
    if (status == CLI_DONE && path)
        status =
            cli_settle(acl_tensor_file_load(path, &file, session->report), session->report, path);
    if (status == CLI_DONE)
        status = file ? verify_by_file(&self, file) : verify_by_reference(&self);
    if (status == CLI_DONE)
        status = run_print_verdict(&self.verdict);

    acl_tensor_file_destroy(file);
    acl_executor_destroy(self.second);
    return status;
}
