/* The targets for models: read, check, load and, if they are small, run on two back ends and
 * reshape. */

#include <ctype.h>
#include <math.h>

#include "api/call.h"
#include "api/handles.h"
#include "api/planning.h"
#include "base/element.h"
#include "formats/model.h"
#include "formats/onnx/read.h"
#include "formats/tflite/read.h"
#include "passes/narrow_doubles.h"
#include "passes/rewrite/qdq.h"
#include "passes/work.h"
#include "tests/fuzz/compare.h"
#include "tests/fuzz/targets.h"

/* Operations and bytes, of all of a graph that is run. */
#define MOST_WORK 150e3

const char *fuzz_backend = "cpu";
bool fuzz_compares;

static const struct variant {
    const char *isa; /* NULL for the best; where the processor is of another kind, likewise */
    int threads;
    bool is_wild; /* its inputs have extreme numbers among them */
    bool is_half, is_unsimplified, has_low_memory;
} variants[FUZZ_VARIANTS] = {
    {NULL, 1},
    {NULL, 1, .is_wild = true},
    {"portable", 1, .has_low_memory = true},
    {"portable", 1, .is_wild = true},
    {"avx2", 1, .is_wild = true},
    {NULL, 1, .is_half = true},
    {NULL, 1, .is_unsimplified = true},
    {NULL, 3},
};

static acl_options *options_for(const struct variant *variant)
{
    acl_options *options = acl_options_create();
    acl_options_set_random_weights(options, true);
    acl_options_set_backend(options, "cpu");
    acl_options_set_threads(options, variant->threads);
    if (variant->is_half) /* the others keep their doubles */
        acl_options_set_precision(options, "f16");
    acl_options_set_simplify(options, !variant->is_unsimplified);
    acl_options_set_low_memory(options, variant->has_low_memory);
    if (variant->isa) {
        acl_options_set_isa(options, variant->isa);
        options->has_isa = acl_has_isa(acl_host_features(), options->isa);
    }
    return options;
}

static double work_of(const acl_graph *graph)
{
    double work = 0;
    for (size_t i = 0; i < graph->values.count; i++)
        if (graph->values.items[i]->kind != ACL_RESULT)
            work += (double)acl_desc_bytes(&graph->values.items[i]->desc);
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->outputs.items[0]->known) /* only a run may tell */
            work += acl_node_work(graph->nodes.items[i]);
    for (size_t i = 0; i < graph->outputs.count; i++) /* a loop's may be known, and its first not */
        if (graph->outputs.items[i].value->known)
            work += (double)acl_desc_bytes(&graph->outputs.items[i].value->desc);
    return work;
}

static bool wants_device(const acl_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->pin && acl_same_word(graph->nodes.items[i]->pin, "opencl"))
            return true;
    return false;
}

typedef struct checking {
    acl_bytes contents;
    const acl_options *options;
    bool was_read, can_run, has_cliffs;
    bool is_dynamic; /* it has state, or sizes or a course that only a run can tell */
} checking;

/* As acl_model_check() does, but from memory, so that no name in the bytes opens a file. */
static bool check(acl_arena *arena, void *arguments, acl_report *report)
{
    checking *self = arguments;
    const acl_model_files files = {.contents = self->contents, .without_weights = true};
    acl_graph *source = acl_model_read(arena, &files, acl_fuse_qdq, report);
    if (!source)
        return false;
    if (self->options->has_precision)
        source = acl_narrow_doubles(source);
    const acl_plan *plan =
        acl_plan_with_options(arena, source, self->options, ACL_FOR_CHECKING, true, report);
    self->was_read = true;
    self->can_run = plan && (plan->graph || plan->partition) &&
                    work_of(plan->checked) <= MOST_WORK && !wants_device(plan->checked);
    self->is_dynamic = self->can_run && (plan->partition || source->states.count > 0);
    self->has_cliffs = self->can_run && fuzz_has_cliffs(plan->checked);
    return false;
}

static void fill(const acl_tensor *input, bool is_wild, acl_random *random)
{
    static const double extremes[] = {NAN, INFINITY, -INFINITY, 3e38, -3e38, 1e-40, 3e9, -1, 0};
    acl_desc desc = acl_desc_of(input);
    desc.quant.count = 0;
    const float most = input->scale_count ? 200 : 3;
    for (size_t i = 0; i < input->count; i++) {
        const bool is_extreme = is_wild && acl_random_int(random, 0, 3) == 0;
        acl_store(&desc, input->data, (int64_t)i,
                  is_extreme ? FUZZ_PICK(random, extremes) : acl_random_float(random, -most, most));
    }
}

static bool give_up(void *checks_left)
{
    return --*(int *)checks_left < 0;
}

/* Several runs, for the state to change. Any may fail, or be cancelled as one that never ends. */
static bool stream(acl_executor *executor, const acl_image *image, acl_report *report)
{
    enum { RUNS = 3, MOST_CHECKS = 25 };
    static int checks_left; /* it bounds the runs of a comparison too */
    checks_left = MOST_CHECKS;
    acl_executor_set_interrupt_check(executor, give_up, &checks_left);
    bool ok = true;
    for (int run = 0; ok && run < RUNS; run++)
        if ((ok = fuzz_succeeds(acl_executor_run(executor, report), report)))
            fuzz_read_outputs(executor, image, report);
    return ok;
}

/* False if a dynamic graph failed. */
static bool feed_and_run(acl_executor *executor, const struct variant *variant, bool is_dynamic,
                         acl_report *report)
{
    static const uint8_t pixels[5][7][3] = {{{255, 128, 1}}};
    acl_image *image;
    acl_image_wrap(ACL_PIXELS_RGB, 7, 5, pixels, 0, &image, report);
    acl_random random = {1};
    bool has_image = false;
    for (size_t i = 0; i < acl_executor_input_count(executor); i++) {
        has_image |=
            fuzz_succeeds(acl_executor_set_input_image(executor, i, 0, image, report), report);
        fill(acl_executor_input(executor, i), variant->is_wild, &random);
    }
    const acl_image *shown = has_image && variant->is_wild ? image : NULL;
    if (!is_dynamic)
        fuzz_run(executor, shown, report);
    const bool has_run = !is_dynamic || stream(executor, shown, report);
    acl_image_destroy(image);
    return has_run;
}

/* NULL if a dynamic graph failed. */
static acl_executor *run_on(const char *backend, const acl_model *model, acl_options *options,
                            const struct variant *variant, bool is_dynamic, acl_report *report)
{
    acl_executor *executor;
    acl_options_set_backend(options, backend);
    fuzz_require(acl_executor_create(model, options, &executor, report) == ACL_OK,
                 "a graph that passes gets an executor", report);
    if (feed_and_run(executor, variant, is_dynamic, report))
        return executor;
    acl_executor_destroy(executor);
    return NULL;
}

/* Whether two executors' results can differ only by a little. */
static bool is_smooth(const struct variant *variant, const checking *checked)
{
    return !checked->has_cliffs && !variant->is_wild && !variant->is_half;
}

static void require_same_shapes(const acl_executor *a, const acl_executor *b, acl_report *report)
{
    for (size_t i = 0; i < acl_executor_output_count(a); i++) {
        const acl_desc ours = acl_desc_of(acl_executor_output(a, i));
        const acl_desc theirs = acl_desc_of(acl_executor_output(b, i));
        fuzz_require(acl_same_shape(&ours, &theirs) && acl_same_encoding(&ours, &theirs),
                     "an output has one shape and type in every executor", report);
    }
}

/* Whether both ran. Where a rounding can decide a size, the shapes need not agree. */
static bool run_on_both(const acl_model *model, acl_options *options, const struct variant *variant,
                        const checking *checked, acl_report *report)
{
    acl_executor *tuned =
        run_on(fuzz_backend, model, options, variant, checked->is_dynamic, report);
    acl_executor *reference =
        run_on("reference", model, options, variant, checked->is_dynamic, report);
    const bool ran = tuned && reference, agree = ran && is_smooth(variant, checked);
    if (agree || !checked->is_dynamic)
        require_same_shapes(tuned, reference, report);
    if (fuzz_compares && agree)
        fuzz_compare(tuned, reference);
    acl_executor_destroy(reference);
    acl_executor_destroy(tuned);
    return ran;
}

/* False if the inputs have no free extent. */
static bool draw_extents(const acl_model *model, acl_options *options, acl_random *random)
{
    static const int sizes[] = {0, 1, 1, 2, 2, 3, 4, 5, 8, 9};
    bool has_any = false;
    for (size_t i = 0; i < model->source->inputs.count; i++) {
        const acl_declaration *declared = model->source->inputs.items[i].value->declared;
        for (int axis = 0; axis < declared->desc.rank; axis++)
            if (declared->extent_names[axis])
                has_any |= acl_options_set_dim(options, declared->extent_names[axis],
                                               FUZZ_PICK(random, sizes)) == ACL_OK;
    }
    return has_any;
}

/* One executor goes through a few shapes, and must give what a fresh one gives at each. */
static void try_reshapes(const acl_model *model, acl_bytes contents, const struct variant *variant,
                         acl_report *report)
{
    enum { RESHAPES = 4 };
    acl_options *options = options_for(variant);
    acl_executor *reshaped = NULL;
    acl_random random = {acl_hash(ACL_HASH_SEED, contents.data, contents.size)};
    for (int turn = 0; turn <= RESHAPES && draw_extents(model, options, &random); turn++) {
        checking checked = {contents, options};
        acl_options_set_backend(options, "cpu");
        const bool passes = fuzz_succeeds(acl_call(check, &checked, report), report);
        if (passes && !checked.can_run)
            continue;
        if (!reshaped) {
            reshaped = passes ? run_on(fuzz_backend, model, options, variant, true, report) : NULL;
            continue;
        }
        acl_executor_reset(reshaped, report);
        const bool fits = fuzz_succeeds(acl_executor_reshape(reshaped, options, report), report);
        /* Whether a state's own extent starts at 0 or at 1 is settled at the first shapes. */
        fuzz_require(fits || !passes || reshaped->flow->state_may_grow,
                     "an executor takes the shapes that a check passes", report);
        if (!fits || !passes)
            continue;
        acl_executor *fresh = run_on(fuzz_backend, model, options, variant, true, report);
        const bool ran = feed_and_run(reshaped, variant, true, report);
        if (ran && fresh && is_smooth(variant, &checked)) {
            require_same_shapes(reshaped, fresh, report);
            if (fuzz_compares)
                fuzz_compare(reshaped, fresh);
        }
        fuzz_require(ran || !fresh || checked.is_dynamic, "a reshaped executor runs", report);
        acl_executor_destroy(fresh);
    }
    acl_executor_destroy(reshaped);
    acl_options_destroy(options);
}

static fuzz_outcome try_model(acl_bytes contents, unsigned variant)
{
    acl_options *options = options_for(&variants[variant]);
    acl_report *report = acl_report_create();
    checking checked = {contents, options};
    const bool passes = fuzz_succeeds(acl_call(check, &checked, report), report);

    acl_model *model = NULL;
    if (checked.was_read) {
        const acl_status status =
            acl_model_load_memory(contents.data, contents.size, NULL, 0, options, &model, report);
        fuzz_require(model || !passes, "a graph that passes will load", report);
        fuzz_succeeds(status, report);
    }
    const bool ran = passes && checked.can_run &&
                     run_on_both(model, options, &variants[variant], &checked, report);
    if (model)
        try_reshapes(model, contents, &variants[variant], report);

    acl_model_destroy(model);
    acl_report_destroy(report);
    acl_options_destroy(options);
    return !passes ? FUZZ_REFUSED : ran ? FUZZ_RAN : FUZZ_ACCEPTED;
}

/* A million nodes are within the limits, but would take the sanitizers a minute. */
static bool may_repeat_for_long(acl_bytes text)
{
    size_t digits = 0;
    for (size_t i = 0; i < text.size && digits < 4; i++)
        digits = isdigit(text.data[i]) ? digits + 1 : 0;
    return digits == 4 && memmem(text.data, text.size, "repeat:", strlen("repeat:"));
}

fuzz_outcome fuzz_yaml(acl_bytes contents, unsigned variant)
{
    return may_repeat_for_long(contents) ? FUZZ_REFUSED : try_model(contents, variant);
}

fuzz_outcome fuzz_onnx(acl_bytes contents, unsigned variant)
{
    return acl_onnx_recognise(contents) ? try_model(contents, variant) : FUZZ_REFUSED;
}

fuzz_outcome fuzz_tflite(acl_bytes contents, unsigned variant)
{
    return acl_tflite_recognise(contents) ? try_model(contents, variant) : FUZZ_REFUSED;
}
