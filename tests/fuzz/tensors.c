/* The targets for tensor files, whose tensors go on into executors as inputs and as weights. */

#include <inttypes.h>

#include "api/call.h"
#include "formats/tensors/npy.h"
#include "formats/tensors/safetensors.h"
#include "formats/tensors/stored.h"
#include "tests/fuzz/targets.h"

/* Of one file. */
enum { MOST_TENSORS_RUN = 2 };

typedef struct reading {
    acl_bytes contents;
    unsigned variant;
} reading;

static void feed(acl_arena *arena, const acl_named_tensor *named, unsigned variant)
{
    /* An empty tensor may have extents that only a narrow type keeps within the limit. */
    acl_desc widened = named->desc;
    widened.type = ACL_F32;
    if (!acl_desc_fits(&widened))
        return;

    const acl_tensor tensor = acl_tensor_of(named->name, &named->desc, (void *)named->data);
    acl_phrase shape = {""};
    for (int axis = 0; axis < tensor.rank; axis++)
        acl_phrase_append(&shape, "%" PRId64 ",", tensor.shape[axis]);
    const acl_type type = acl_type_is_float(tensor.type) && variant % 2 ? ACL_F16 : tensor.type;
    const acl_type result = variant / 2 % 2 ? ACL_I32 : ACL_F32;
    const char *graph = acl_format(arena,
                                   "{format: 1, inputs: {x: {type: %s, shape: [%s]}}, outputs: [y],"
                                   " nodes: [{name: y, op: cast, to: %s}]}",
                                   acl_type_name(type), shape.text, acl_type_name(result));

    acl_report *report = acl_report_create();
    acl_executor *executor = fuzz_executor(graph, report);
    fuzz_require(acl_executor_set_input_tensor(executor, 0, &tensor, report) == ACL_OK,
                 "an input takes a tensor of its shape and type", report);
    fuzz_run(executor, NULL, report);
    acl_executor_destroy(executor);
    acl_report_destroy(report);
}

static bool read_npy(acl_arena *arena, void *arguments, acl_report *report)
{
    const reading *self = arguments;
    acl_named_tensor tensor;
    if (acl_npy_read(arena, "fuzz.npy", self->contents, &tensor, report))
        feed(arena, &tensor, self->variant);
    return false;
}

static bool read_safetensors(acl_arena *arena, void *arguments, acl_report *report)
{
    const reading *self = arguments;
    const acl_weights *weights =
        acl_safetensors_open(arena, "fuzz.safetensors", self->contents, ACL_NOWHERE, report);
    for (size_t i = 0; weights && i < weights->count; i++)
        acl_stored_settle(arena, acl_stored_tensor_of(&weights->tensors[i]));
    for (size_t i = 0; weights && i < ACL_MIN(weights->count, MOST_TENSORS_RUN); i++)
        feed(arena, &weights->tensors[(i + self->variant) % weights->count], self->variant);
    return false;
}

static void use_as_weights(acl_bytes weights, unsigned variant, acl_report *report)
{
    static const char graph[] = "format: 1\n"
                                "inputs: {x: {shape: [1, 2, 3, 3]}}\n"
                                "nodes:\n"
                                "- {name: c, op: conv, filters: 2, kernel: 1, bias: false}\n"
                                "- {name: n, op: batch_norm}\n"
                                "outputs: [n]\n";
    acl_options *options = acl_options_create();
    acl_options_set_backend(options, variant % 2 ? "cpu" : "reference");
    acl_options_set_threads(options, 1);
    acl_model *model;
    if (fuzz_succeeds(acl_model_load_memory(graph, sizeof graph - 1, weights.data, weights.size,
                                            options, &model, report),
                      report)) {
        acl_executor *executor;
        fuzz_require(acl_executor_create(model, options, &executor, report) == ACL_OK,
                     "a model that loads with its extents fixed gets an executor", report);
        fuzz_run(executor, NULL, report);
        acl_executor_destroy(executor);
    }
    acl_model_destroy(model);
    acl_options_destroy(options);
}

fuzz_outcome fuzz_npy(acl_bytes contents, unsigned variant)
{
    acl_report *report = acl_report_create();
    reading self = {contents, variant};
    const bool is_read =
        acl_npy_recognise(contents) && fuzz_succeeds(acl_call(read_npy, &self, report), report);
    acl_report_destroy(report);
    return is_read ? FUZZ_RAN : FUZZ_REFUSED;
}

fuzz_outcome fuzz_safetensors(acl_bytes contents, unsigned variant)
{
    acl_report *report = acl_report_create();
    reading self = {contents, variant};
    const bool is_read = fuzz_succeeds(acl_call(read_safetensors, &self, report), report);
    if (is_read)
        use_as_weights(contents, variant, report);
    acl_report_destroy(report);
    return is_read ? FUZZ_RAN : FUZZ_REFUSED;
}
