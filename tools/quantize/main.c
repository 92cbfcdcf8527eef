/* acl-quantize: writes a float model as one that computes in int8 or f16, or has block weights. */

#include <string.h>

#include "tools/quantize/job.h"

static const char description[] =
    "Calibrates MODEL on PICTURES and writes it as a per-channel int8 graph, with its\n"
    "weights in a safetensors file of the same name. Inputs and outputs stay as they\n"
    "are. It reports the size, the agreement with the float model, and the nodes that\n"
    "lose most. PICTURES are folders or files; .npy and .safetensors files serve as\n"
    "samples too.\n"
    "\n"
    "For transformers, --type i4 and --type i8 --weights-only round only the weights\n"
    "of dense layers and embedding tables, in blocks. They need no samples.\n"
    "\n"
    "An ONNX or TFLite model with a float input takes pictures only with --preset or\n"
    "--range. These and the options after them override what a YAML model says.\n";

static const char examples[] =
    "  acl-quantize resnet18.yaml photos/ -o resnet18-int8.yaml\n"
    "  acl-quantize resnet18.onnx photos/ --preset imagenet -o resnet18-int8.yaml\n"
    "  acl-quantize net.yaml photos/ -o small.yaml --keep-float stem,'head.*'\n"
    "  acl-quantize speech.onnx clips/*.npy -o speech.yaml --json\n"
    "  acl-quantize net.onnx --type f16 -o half.yaml\n"
    "  acl-quantize smollm2.yaml --type i4 -o smollm2-i4.yaml\n"
    "  acl-quantize minilm.onnx --type i8 --weights-only -o minilm-i8.yaml\n";

static const char *type_name(size_t index)
{
    static const char *const names[] = {"i8", "f16", "i4"};
    return index < ACL_COUNT(names) ? names[index] : NULL;
}

static const char *arithmetic_name(size_t index)
{
    static const char *const names[] = {"int8", "float"};
    return index < ACL_COUNT(names) ? names[index] : NULL;
}

/* A block size of 0 and no arithmetic stand for options that were not given. */
static cli_status choose_type(quantize_job *job, bool is_weights_only, const char *arithmetic)
{
    quantize_block_format *blocks = &job->blocks;
    const bool is_4bit = strcmp(job->type_name, "i4") == 0;
    job->type = strcmp(job->type_name, "f16") == 0 ? ACL_F16 : ACL_I8;
    if (is_weights_only && job->type == ACL_F16)
        return cli_usage_error("--weights-only is for --type i8 and i4");
    if (!is_weights_only && !is_4bit)
        return blocks->block_size || blocks->has_zero_points || arithmetic
                   ? cli_usage_error("--block-size, --zero-points and --arithmetic are for --type "
                                     "i4, and for --type i8 with --weights-only")
                   : CLI_DONE;
    if (blocks->block_size % QUANTIZE_SHORTEST_BLOCK || blocks->block_size > QUANTIZE_LONGEST_BLOCK)
        return cli_usage_error("--block-size is a multiple of %d up to %d, not %d",
                               QUANTIZE_SHORTEST_BLOCK, QUANTIZE_LONGEST_BLOCK, blocks->block_size);
    blocks->bits = is_4bit ? 4 : 8;
    blocks->block_size = blocks->block_size ? blocks->block_size : QUANTIZE_USUAL_BLOCK;
    blocks->keeps_float_arithmetic = arithmetic && strcmp(arithmetic, "float") == 0;
    return CLI_DONE;
}

static bool parse_flags(int argc, char **argv, quantize_job *job, cli_words *operands,
                        cli_status *status)
{
    cli_engine_flags *engine = &job->flags.engine;
    const char *arithmetic = NULL;
    bool is_weights_only = false;
    job->type_name = type_name(0);
    const cli_option options[] = {
        {"output", "FILE", "the graph file to write", 'o', .text = &job->target.graph_path},
        import_force_option(&job->target),
        {"type", "TYPE", "what the model is converted to (i8, which needs pictures)",
         .text = &job->type_name, .choice = type_name},
        {"weights-only", NULL, "round only the weights, in blocks, as i4 always does",
         .flag = &is_weights_only},
        {"block-size", "N", "how many weights share a scale: a multiple of 16 up to 256 (32)",
         .number = &job->blocks.block_size, .minimum = QUANTIZE_SHORTEST_BLOCK},
        {"zero-points", NULL, "give each block a zero point too, for less error and more bytes",
         .flag = &job->blocks.has_zero_points},
        {"arithmetic", "KIND", "how layers multiply block weights (int8, which is faster)",
         .text = &arithmetic, .choice = arithmetic_name},
        {"keep-float", "NAME",
         "leave nodes in float: a name, a block or a shell pattern, or several with commas "
         "between; may be repeated",
         .list = &job->kept},
        {"json", NULL, "print the report as one JSON object", .flag = &job->flags.json},
        cli_dim_option(engine),
        cli_weights_option(engine),
        cli_allow_folder_option(&engine->allowed_folders),
        CLI_EDIT_OPTIONS(engine),
        cli_narrow_option(engine),
        {"random-weights", NULL, "make up the weights, for a graph that has none",
         .flag = &engine->random_weights},
        cli_threads_option(engine),
    };
    const cli_command command = {"MODEL [PICTURES...] -o OUT.yaml", description, examples, options,
                                 ACL_COUNT(options)};
    if (!cli_parse_with_pictures(&command, &engine->pictures, argc, argv, operands, status))
        return false;
    *status = choose_type(job, is_weights_only, arithmetic);
    if (*status != CLI_DONE)
        return false;
    if (operands->count == 0)
        *status = cli_usage_error("no model was given");
    else if (operands->count == 1 && job->type == ACL_I8 && !job->blocks.bits)
        *status = cli_usage_error(
            "no pictures were given; int8 is calibrated on a folder of inputs "
            "like those that the model will get, but --weights-only and --type i4 need none");
    else
        *status = import_name_target(&job->target);
    if (*status != CLI_DONE)
        return false;
    job->flags.model = operands->items[0];
    job->flags.inputs = (cli_words){operands->items + 1, operands->count - 1};
    return true;
}

typedef struct call {
    quantize_job *job;
    cli_status status;
} call;

static bool convert_and_report(acl_arena *arena, void *arguments, acl_report *report)
{
    (void)report;
    call *self = arguments;
    self->status = quantize_convert(arena, self->job);
    if (self->status != CLI_DONE)
        return false;
    if (self->job->flags.json)
        quantize_print_json(self->job);
    else
        quantize_print_text(self->job);
    self->status = cli_flush() ? run_report_skipped(&self->job->samples.sources) : CLI_REFUSED;
    return false; /* nothing keeps the arena */
}

static cli_status quantize(quantize_job *job)
{
    run_session *session = &job->samples.session;
    call self = {job, run_session_open(session, &job->flags)};
    if (self.status == CLI_DONE)
        self.status = run_find_sources(&job->samples.sources, session->model, job->flags.inputs);
    if (self.status == CLI_DONE) {
        acl_status status = acl_call(convert_and_report, &self, session->report);
        if (status != ACL_OK)
            self.status = cli_settle(status, session->report, NULL);
    }
    run_session_close(session);
    return self.status;
}

int main(int argc, char **argv)
{
    cli_start("acl-quantize");
    /* On the cpu, so that what is written does not depend on the devices at hand. */
    quantize_job job = {.flags.engine.backend = "cpu", .samples.sources.lists_tensors = true};
    cli_words operands = {0};
    cli_status status;
    if (parse_flags(argc, argv, &job, &operands, &status))
        status = quantize(&job);
    return cli_finish(status);
}
