/* --eval: finds the class that each folder is named for, counts right answers, and prints the
 * accuracy. */

#include "tools/run/evaluate.h"

#include <ctype.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/common/json.h"
#include "tools/common/text.h"

/* ---- Matching names with labels such as "n01440764 tench, Tinca tinca" ----------------------- */

/* The classes of one output. */
typedef struct run_classes {
    const acl_executor *executor;
    size_t output, count;
} run_classes;

enum { WORDNET_DIGITS = 8, MOST_SHOWN = 5 };

/* The closest kind of match that any label has decides. */
typedef enum likeness { UNLIKE, A_SYNONYM, ALL_SYNONYMS, THE_LABEL } likeness;

/* Without the differences that file names bring: letter case, and _ for a blank. */
static char *plain(const char *text)
{
    char *copy = cli_copy(text);
    for (char *at = copy; *at; at++)
        *at = (char)(*at == '_' ? ' ' : tolower((unsigned char)*at));
    return copy;
}

static size_t wordnet_id_length(const char *label)
{
    bool has_id = label[0] == 'n' && strspn(label + 1, "0123456789") == WORDNET_DIGITS &&
                  label[1 + WORDNET_DIGITS] == ' ';
    return has_id ? 1 + WORDNET_DIGITS : 0;
}

/* `near` is the name that is sought. It notes the part that is most like it. */
static bool is_part(acl_speller *near, const char *part, size_t length)
{
    const char *copy = acl_copy_string(cli_scratch(), part, length);
    cli_consider(near, copy);
    return strcmp(copy, near->word) == 0;
}

static likeness compare(acl_speller *near, const char *label)
{
    char *text = plain(label);
    size_t id_length = wordnet_id_length(text);
    const char *part = text + id_length + strspn(text + id_length, " ");
    likeness found = UNLIKE;
    if (strcmp(text, near->word) == 0 || strcmp(part, near->word) == 0 ||
        (id_length && is_part(near, text, id_length)))
        found = ALL_SYNONYMS;
    for (size_t length; !found && *part; part += length + strspn(part + length, ", ")) {
        length = strcspn(part, ",");
        found = is_part(near, part, length) ? A_SYNONYM : UNLIKE;
    }
    return found;
}

static cli_status refuse_unknown(const run_classes *classes, const char *name, const char *near)
{
    if (near)
        return cli_error("the folder '%s' names no class; did you mean '%s'?", name, near);
    const char *example = acl_executor_output_label(classes->executor, classes->output, 0);
    if (example)
        return cli_error("the folder '%s' names no class; name it by a label, such as '%s', or by "
                         "an index from 0 to %zu",
                         name, example, classes->count - 1);
    return cli_error("the folder '%s' names no class; name it by an index from 0 to %zu, or give "
                     "the graph's output `labels`",
                     name, classes->count - 1);
}

/* A name that fits no class, or several, is reported. */
static cli_status class_named(const run_classes *classes, const char *name, size_t *index)
{
    cli_text choices = {0};
    acl_speller near = {plain(name)};
    likeness best = A_SYNONYM;
    size_t matches = 0;
    for (size_t i = 0; i < classes->count; i++) {
        const char *label = acl_executor_output_label(classes->executor, classes->output, i);
        if (!label)
            continue;
        likeness found = strcmp(label, name) == 0 ? THE_LABEL : compare(&near, label);
        if (found < best)
            continue;
        if (found > best) {
            best = found;
            matches = 0;
            choices.count = 0;
        }
        if (matches++ < MOST_SHOWN)
            cli_append(&choices, "%s%zu for '%s'", choices.count ? ", " : "", i, label);
        *index = i;
    }

    if (matches > 1)
        return cli_error("the folder '%s' could be any of %zu classes; name it by its index: %s",
                         name, matches, choices.items);
    if (matches == 1)
        return CLI_DONE;
    int64_t number;
    if (!cli_parse_number(name, 0, (int64_t)classes->count - 1, &number))
        return refuse_unknown(classes, name, near.best);
    *index = (size_t)number;
    return CLI_DONE;
}

/* ---- Counting -------------------------------------------------------------------------------- */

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
static const char *folder_of(const char *path)
{
    char *folder = dirname(cli_copy(path));
    const char *name = basename(folder);
    char *whole = strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ? realpath(folder, NULL) : NULL;
    if (whole)
        acl_arena_defer(cli_scratch(), free, whole);
    return whole ? basename(whole) : name;
}

/* A folder that names no class is reported once. */
static bool find_class(run_evaluation *self, const acl_executor *executor, const char *path,
                       size_t *index)
{
    const char *name = folder_of(path);
    size_t *known = acl_map_get(&self->folders, name);
    if (!known) {
        known = ACL_NEW(cli_arena(), size_t);
        const run_classes classes = {executor, self->output, self->class_count};
        if (class_named(&classes, name, known) != CLI_DONE)
            *known = SIZE_MAX;
        acl_map_put(cli_arena(), &self->folders, acl_copy_string(cli_arena(), name, strlen(name)),
                    known);
    }
    *index = *known;
    cli_clear_scratch();
    return *known != SIZE_MAX;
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
    self->scores = ACL_NEW_ARRAY(cli_arena(), run_score, self->class_count);

    cli_status status = CLI_DONE;
    for (size_t i = 0, index; i < self->sources->count; i++) {
        const run_source *source = &self->sources->items[i];
        if (source->input == RUN_NO_INPUT && source->kind == ACL_FILE_PICTURE &&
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
            score->label = acl_copy_string(cli_arena(), label, strlen(label));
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
