/* acl-import: writes a model of any format as a graph file and its weights. */

#include "api/call.h"
#include "api/presets/overrides.h"
#include "api/source.h"
#include "tools/common/engine_flags.h"
#include "tools/common/text.h"
#include "tools/import/convert.h"

typedef struct import_job {
    const char *model;
    cli_engine_flags flags;
    acl_options *options;
    import_target target;
    bool misused;
} import_job;

static const char description[] =
    "Writes MODEL as a YAML graph to read and edit, with its weights in a safetensors\n"
    "file of the same name beside it. If anything cannot be imported, it lists all of\n"
    "that and writes nothing.\n"
    "\n"
    "What --state, --fix, --cut and --precision do is written into the graph.\n"
    "\n"
    "The other options say how a picture becomes the input and what the output holds.\n"
    "Each overrides the preset, which overrides what a YAML model says.\n";

static const char examples[] =
    "  acl-import net.onnx -o net.yaml\n"
    "  acl-import resnet.onnx --preset imagenet --labels classes.txt -o resnet.yaml\n"
    "  acl-import yolo.onnx --preset yolov8 --threshold 0.4 -o yolo.yaml\n"
    "  acl-import unet.tflite --range -1,1 --kind mask -o unet.yaml\n"
    "  acl-import vad.onnx --fix sr=16000 --state state=stateN -o vad.yaml\n";

static bool parse_flags(int argc, char **argv, import_job *job, cli_status *status)
{
    const cli_option options[] = {
        {"output", "FILE", "the graph file to write", 'o', .text = &job->target.graph_path},
        import_force_option(&job->target),
        cli_allow_folder_option(&job->flags.allowed_folders),
        CLI_EDIT_OPTIONS(&job->flags),
        cli_narrow_option(&job->flags),
    };
    const cli_command command = {"MODEL -o OUT.yaml", description, examples, options,
                                 ACL_COUNT(options)};
    cli_words models = {0};
    bool goes_on =
        cli_parse_with_pictures(&command, &job->flags.pictures, argc, argv, &models, status);
    job->model = models.count ? models.items[0] : NULL;
    if (!goes_on)
        return false;

    if (models.count == 0)
        *status = cli_usage_error("no model was given");
    else if (models.count > 1)
        *status =
            cli_usage_error("give 1 model, not %zu; the file to write follows -o", models.count);
    else
        *status = import_name_target(&job->target);
    if (*status == CLI_DONE)
        *status = cli_engine_options(&job->flags, &job->options);
    return *status == CLI_DONE;
}

static bool takes_a_picture(const acl_graph *graph)
{
    return graph->inputs.count == 1 && acl_image_is_declared(graph->inputs.items[0].image);
}

static bool says_what_it_gives(const acl_graph *graph)
{
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i].presentation.spec)
            return true;
    return false;
}

static void print_summary(const import_job *job, const import_result *result)
{
    const acl_yaml_document *document = &result->document;
    uint64_t bytes = 0;
    for (size_t i = 0; i < document->weights.count; i++)
        bytes += (uint64_t)acl_desc_bytes(&document->weights.tensors[i].desc);
    cli_print_line("Wrote %s (%zu node%s) and %s (%zu tensor%s, %s).", job->target.graph_path,
                   document->node_count, document->node_count == 1 ? "" : "s",
                   job->target.weights_path, document->weights.count,
                   document->weights.count == 1 ? "" : "s", cli_bytes_text(bytes));

    if (!result->checked)
        cli_print_line("Next: acl-check --dim NAME=N %s, as it took none of the sizes tried for "
                       "its free extents",
                       job->target.graph_path);
    else if (document->lacks_range)
        cli_print_line("Next: replace its `range: unknown` with the range that the model was "
                       "trained on, such as [0, 1], or import it again with --preset or --range; "
                       "until then %s takes tensors, but no pictures",
                       job->target.graph_path);
    else if (document->suggests_image && result->source->inputs.count > 1)
        cli_print_line("Next: uncomment its `image:` lines, fill them in as the model was trained, "
                       "and run: acl-run %s NAME=FILE...",
                       job->target.graph_path);
    else if (document->suggests_image && (acl_override_value(&job->options->result_keys, "kind") ||
                                          says_what_it_gives(result->source)))
        cli_print_line("Next: acl-run %s PICTURE (its commented `image:` line shows the "
                       "preprocessing that applies; edit it if the model was trained otherwise)",
                       job->target.graph_path);
    else if (document->suggests_image)
        cli_print_line(
            "Next: uncomment its `image:` line, fill it in as the model was trained, and "
            "run: acl-run %s PICTURE",
            job->target.graph_path);
    else if (takes_a_picture(result->source))
        cli_print_line("Next: acl-run %s PICTURE", job->target.graph_path);
    else
        cli_print_line("Next: acl-check %s", job->target.graph_path);
}

static bool import(acl_arena *arena, void *arguments, acl_report *report)
{
    import_job *job = arguments;
    const acl_model_files files = acl_files_by_options(job->model, job->options);
    acl_status overridden;
    const acl_graph *source = acl_read_source(arena, &files, job->options, &overridden, report);
    job->misused = overridden == ACL_BAD_ARGUMENT;
    import_result result;
    if (source &&
        import_convert(arena, source, ACL_YAML_TIDY_NAMES, &job->target, &result, report) &&
        import_may_write(arena, &job->target, source, report) &&
        import_write(arena, &job->target, &result.document, report))
        print_summary(job, &result);
    return false; /* nothing keeps the arena */
}

int main(int argc, char **argv)
{
    cli_start("acl-import");
    import_job job = {0};
    cli_status status;
    if (parse_flags(argc, argv, &job, &status)) {
        acl_report *report = cli_need(acl_report_create());
        status = cli_settle(acl_call(import, &job, report), report, NULL);
        status = job.misused ? CLI_USAGE : status;
        acl_report_destroy(report);
    }
    acl_options_destroy(job.options);
    return cli_finish(status);
}
