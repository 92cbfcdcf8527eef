/* Counts right answers by class, and prints the accuracy. */

#include "tools/run/evaluate.h"

#include "tools/common/json.h"
#include "tools/common/text.h"
#include "tools/run/class_names.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TOP = 5 };

cli_status run_check_evaluation_flags(const run_flags *flags)
{
    if (flags->eval && (flags->save || flags->csv || run_is_debugging(flags)))
        return cli_usage_error("--eval prints only the accuracy, as text or with --json; save, "
                               "time or verify in a run without it");
    if (flags->eval && !flags->inputs.count && !flags->list)
        return cli_usage_error("--eval needs a folder that holds a folder for each class");
    return CLI_DONE;
}

/* The name of the folder that a file is in. A link counts by its own name. */
static char *folder_of(const char *path)
{
    char *copy = cli_need(strdup(path));
    char *folder = dirname(copy);
    const char *name = basename(folder);
    char *whole = strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ? realpath(folder, NULL) : NULL;
    char *found = cli_need(strdup(whole ? basename(whole) : name));
    free(whole);
    free(copy);
    return found;
}

/* A folder that names no class is reported once. */
static bool find_class(run_evaluation *self, const acl_executor *executor, const char *path,
                       size_t *index)
{
    char *name = folder_of(path);
    if (!json_object_get(self->folders, name)) {
        run_classes classes = {executor, self->output, self->class_count};
        bool found = run_find_class(&classes, name, index) == CLI_DONE;
        json_object_set_new_nocheck(self->folders, name,
                                    found ? json_integer((json_int_t)*index) : json_null());
    }
    const json_t *known = json_object_get(self->folders, name);
    free(name);
    *index = (size_t)json_integer_value(known);
    return json_is_integer(known);
}

/* Finds the classes, and tries every folder's name before time is spent on its pictures. */
static cli_status begin(run_evaluation *self, const run_batch *batch)
{
    const acl_executor *executor = batch->session->executor;
    size_t outputs = acl_executor_output_count(executor);
    while (self->output < outputs &&
           (acl_executor_output_kind(executor, self->output) != ACL_OUTPUT_CLASSES ||
            acl_executor_output_item_count(executor, self->output) != batch->capacity))
        self->output++;
    if (self->output == outputs)
        return cli_error("--eval needs an output with one set of class scores for each picture, "
                         "and %s has none",
                         batch->session->flags->model);
    if (batch->input == RUN_NO_INPUT)
        return cli_error("--eval needs a folder that holds a folder for each class, given with no "
                         "NAME= before it");
    self->class_count = acl_executor_output(executor, self->output)->count / batch->capacity;
    self->scores = cli_allocate(self->class_count, sizeof *self->scores);
    self->folders = json_object();

    cli_status status = CLI_DONE;
    for (size_t i = 0, index; i < self->sources->count; i++) {
        const run_source *source = &self->sources->items[i];
        if (source->input == RUN_NO_INPUT && source->kind == RUN_PICTURE &&
            !find_class(self, executor, source->path, &index))
            status = CLI_REFUSED;
    }
    return status;
}

cli_status run_evaluate(run_evaluation *self, const run_batch *batch)
{
    cli_status status = self->scores ? CLI_DONE : begin(self, batch);
    if (status != CLI_DONE || !self->scores)
        return CLI_REFUSED;
    const acl_executor *executor = batch->session->executor;
    for (size_t item = 0, index; item < batch->count; item++) {
        if (!find_class(self, executor, batch->paths[item], &index))
            return CLI_REFUSED;
        run_score *score = &self->scores[index];
        const char *label = acl_executor_output_label(executor, self->output, index);
        if (score->pictures++ == 0 && label)
            score->label = cli_need(strdup(label));
        acl_class best[TOP];
        size_t count = acl_executor_top_classes(executor, self->output, item, best, TOP);
        for (size_t rank = 0; rank < count; rank++) {
            score->top_1 += best[rank].index == index && rank == 0;
            score->top_5 += best[rank].index == index;
        }
    }
    return CLI_DONE;
}

static double share(size_t part, size_t whole)
{
    return (double)part / (double)whole;
}

static json_t *with_score(json_t *object, const run_score *score)
{
    cli_json_set(object, "pictures", json_integer((json_int_t)score->pictures));
    cli_json_set(object, "top1", cli_json_number(share(score->top_1, score->pictures)));
    cli_json_set(object, "top5", cli_json_number(share(score->top_5, score->pictures)));
    return object;
}

static void print_json(const run_evaluation *self, const run_score *total)
{
    json_t *object = with_score(json_object(), total), *classes = json_array();
    for (size_t i = 0; i < self->class_count; i++) {
        if (!self->scores[i].pictures)
            continue;
        json_t *entry = json_object();
        cli_json_set(entry, "index", json_integer((json_int_t)i));
        cli_json_set(entry, "label", cli_json_text(self->scores[i].label));
        json_array_append_new(classes, with_score(entry, &self->scores[i]));
    }
    cli_json_set(object, "skipped", json_integer((json_int_t)run_count_skipped(self->sources)));
    cli_json_set(object, "classes", classes);
    cli_json_print(object);
}

cli_status run_print_evaluation(const run_evaluation *self, bool json)
{
    run_score total = {0};
    for (size_t i = 0; i < self->class_count; i++) {
        total.pictures += self->scores[i].pictures;
        total.top_1 += self->scores[i].top_1;
        total.top_5 += self->scores[i].top_5;
    }
    if (!total.pictures)
        return cli_error("no picture could be used, so there is no accuracy");
    if (json) {
        print_json(self, &total);
    } else {
        printf("top-1 accuracy: %6.2f%% (%zu of %zu)\n", 100 * share(total.top_1, total.pictures),
               total.top_1, total.pictures);
        printf("top-5 accuracy: %6.2f%% (%zu of %zu)\n", 100 * share(total.top_5, total.pictures),
               total.top_5, total.pictures);
    }
    return cli_flush() ? CLI_DONE : CLI_REFUSED;
}

void run_free_evaluation(run_evaluation *self)
{
    for (size_t i = 0; i < self->class_count; i++)
        free(self->scores[i].label);
    free(self->scores);
    json_decref(self->folders);
}
