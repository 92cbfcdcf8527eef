/* Chooses the names that are written. Inputs, states and outputs keep theirs. Any other is kept if
 * a person could have chosen it, and shortened or replaced if an exporter made it up.
 *
 * No name is given twice, even in different branches, so that none can hide another. */

#include <string.h>

#include "base/unicode.h"
#include "formats/yaml/tree.h"
#include "formats/yaml/write/writer.h"
#include "graph/custom.h"
#include "ops/math/random.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define LONGEST_NAME 40

static const char *take(acl_yaml_writer *writer, const char *name)
{
    acl_map_put(writer->arena, &writer->taken, name, writer);
    return name;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* PyTorch's "/layer1/layer1.0/conv1/Conv_output_0" becomes "layer1.0.conv1.Conv". */
static char *without_slashes(acl_arena *arena, const char *name)
{
    char *parts = acl_copy_string(arena, name, strlen(name));
    char *suffix = strstr(parts, "_output_");
    if (suffix && parts[0] == '/')
        *suffix = '\0';
    char *joined = acl_allocate(arena, strlen(parts) + 1, 1);
    char *end = joined;
    for (char *part = parts; *part;) {
        size_t length = strcspn(part, "/");
        char *next = part + length + (part[length] == '/');
        bool is_repeated = strncmp(part, next, length) == 0 && next[length] == '.';
        if (length > 0 && !is_repeated)
            end = mempcpy(end == joined ? end : mempcpy(end, ".", 1), part, length);
        part = next;
    }
    return joined;
}

/* The name made fit to read, or NULL if there is nothing in it worth keeping. */
static const char *tidy(acl_arena *arena, const char *name)
{
    const char *tidied = without_slashes(arena, name);
    for (const char *c = tidied; *c; c++) /* a reader adds the prefixes of branches */
        if (starts_with(c, ".then.") || starts_with(c, ".else.") || starts_with(c, ".body."))
            tidied = c + strlen(".then.");
    bool is_fit = strspn(tidied, LETTERS) > 0 && !tidied[strspn(tidied, LETTERS DIGITS "_.-")] &&
                  strlen(tidied) <= LONGEST_NAME;
    return is_fit ? tidied : NULL;
}

static const char *weight_name(const acl_yaml_writer *writer, const char *path,
                               const acl_named_tensor *implied)
{
    return acl_format(writer->arena, "%s.%s", path, implied->name);
}

static bool has_branches(const acl_node *node)
{
    for (size_t i = 0; i < acl_op_attribute_count(node->op); i++)
        if (node->settings[i].branch)
            return true;
    return false;
}

/* Whether the name leaves room for those that a reader derives from it. `draft` may be NULL. */
static bool has_room(const acl_yaml_writer *writer, const char *name, const char *prefix,
                     const acl_yaml_draft *draft)
{
    const char *path = acl_format(writer->arena, "%s%s", prefix, name);
    for (size_t i = 0; draft && i < draft->implied.count; i++)
        if (acl_map_get(&writer->taken, weight_name(writer, path, &draft->implied.items[i])))
            return false;
    if (!draft || !has_branches(draft->source))
        return true;

    const acl_graph *graph = writer->graph;
    const char *inside = acl_format(writer->arena, "%s.", path);
    for (size_t i = 0; i < acl_graph_entry_count(graph); i++)
        if (starts_with(acl_graph_entry(graph, i)->name, inside))
            return false;
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (starts_with(graph->outputs.items[i].name, inside))
            return false;
    return true;
}

/* The wish, if there is one and it is free; otherwise that or the stem, with a number. */
static const char *choose(acl_yaml_writer *writer, const char *wish, const char *stem,
                          const char *prefix, const acl_yaml_draft *draft)
{
    stem = wish ? wish : stem;
    size_t *serial = acl_map_counter(writer->arena, &writer->serials, stem);
    const char *name = wish;
    while (!name || acl_map_get(&writer->taken, name) || !has_room(writer, name, prefix, draft))
        name = acl_format(writer->arena, "%s_%zu", stem, ++*serial);
    return take(writer, name);
}

/* Half the limit leaves room for prefixes and endings. */
static bool can_stay(const char *name)
{
    size_t size = strlen(name);
    return size > 0 && size <= ACL_YAML_MAX_NAME / 2 && name[0] != '$' &&
           acl_utf8_valid_length(name, size) == size;
}

static bool stays(const acl_yaml_writer *writer, const char *name)
{
    return writer->naming == ACL_YAML_KEEP_NAMES && can_stay(name);
}

static bool starts_as_a_number(const char *name)
{
    return strchr(DIGITS "+-.($", *name);
}

/* `scale` and `zero_point` take a constant's name or a number, and tell them by how they start. */
const char *acl_yaml_name_constant(acl_yaml_writer *writer, const char *wish)
{
    if (!stays(writer, wish))
        wish = tidy(writer->arena, wish);
    else if (starts_as_a_number(wish))
        wish = acl_format(writer->arena, "_%s", wish);
    return choose(writer, wish, "constant", "", NULL);
}

/* A layer whose weights were "fc.weight" is "fc", so that they keep their names. */
static const char *wish_for(const acl_yaml_writer *writer, const acl_yaml_draft *draft,
                            const acl_value *result)
{
    const acl_value *weight =
        draft && draft->implied.count > 0 ? acl_node_value(draft->source, draft->listed) : NULL;
    const char *layer = NULL;
    if (weight && acl_ends_with(weight->name, ".weight"))
        layer = tidy(writer->arena, acl_copy_string(writer->arena, weight->name,
                                                    strlen(weight->name) - strlen(".weight")));
    return layer ? layer : tidy(writer->arena, result->name);
}

/* Whether a person named it, as opposed to an exporter or the reader of a graph file. */
static bool was_named_by_hand(const acl_yaml_writer *writer, const acl_value *result)
{
    const char *made = acl_format(writer->arena, "%s_", result->producer->op->name);
    return writer->graph->source->text && !strstr(result->name, made);
}

/* A reader puts it back. */
static const char *without_prefix(const char *name, const char *prefix)
{
    return starts_with(name, prefix) && can_stay(name + strlen(prefix)) ? name + strlen(prefix)
                                                                        : name;
}

/* Gives a random node the seed with which it draws the same numbers under its new name. */
static void keep_random_numbers(const acl_yaml_draft *draft, const char *path)
{
    const acl_node *node = draft->source;
    if (node->op->flags & ACL_OP_RANDOM && !acl_node_setting(node, "seed")->from)
        acl_node_set_int(draft->node, "seed",
                         acl_node_int(node, "seed") ^ acl_random_key_of_name(node->name) ^
                             acl_random_key_of_name(path));
}

static void name_results(acl_yaml_writer *writer, acl_yaml_draft *draft, const char *prefix)
{
    const acl_node *node = draft->source;
    const bool is_random = node->op->flags & ACL_OP_RANDOM; /* its numbers follow its name */
    const char *stem = node->op->flags & ACL_OP_CUSTOM ? acl_op_custom.name : node->op->name;
    bool is_needed =
        node->outputs.count > 1 || draft->implied.count > 0 || has_branches(node) || is_random;
    for (size_t i = 0; i < node->outputs.count; i++) {
        const acl_value *result = node->outputs.items[i];
        const acl_yaml_draft *owner = i == 0 ? draft : NULL;
        acl_yaml_value_info *note = &writer->notes[result->id];
        if (stays(writer, result->name))
            note->name = choose(writer, without_prefix(result->name, prefix), stem, prefix, owner);
        else if (note->output && has_room(writer, note->output, prefix, owner))
            note->name = note->output;
        else if (is_random && !*prefix && can_stay(result->name))
            note->name = choose(writer, result->name, NULL, prefix, owner);
        else if (is_needed || note->mentioned || was_named_by_hand(writer, result))
            note->name = choose(writer, wish_for(writer, owner, result), stem, prefix, owner);
    }
}

static void name_parameters(acl_yaml_writer *writer, const acl_branch *body, const char *prefix)
{
    for (size_t i = 0; i < body->parameters.count; i++) {
        const acl_value *value = body->parameters.items[i];
        const char *wish = stays(writer, value->name) ? without_prefix(value->name, prefix)
                                                      : tidy(writer->arena, value->name);
        writer->notes[value->id].name =
            choose(writer, wish, i == 0 ? "index" : "carried", "", NULL);
    }
}

static void name_nodes(acl_yaml_writer *writer, const acl_node_list *nodes, const char *prefix)
{
    for (size_t n = 0; n < nodes->count; n++) {
        const acl_node *node = nodes->items[n];
        acl_yaml_draft *draft = acl_yaml_draft_of(writer, node);
        name_results(writer, draft, prefix);
        const char *name = writer->notes[node->outputs.items[0]->id].name;
        if (!name)
            continue;
        const char *path = acl_format(writer->arena, "%s%s", prefix, name);
        keep_random_numbers(draft, path);
        for (size_t i = 0; i < draft->implied.count; i++) {
            acl_named_tensor tensor = draft->implied.items[i];
            tensor.name = take(writer, weight_name(writer, path, &tensor));
            ACL_PUSH(writer->arena, writer->stored, tensor);
        }
        for (size_t i = 0; i < acl_op_attribute_count(node->op); i++) {
            const acl_branch *branch = node->settings[i].branch;
            if (!branch)
                continue;
            const char *inner =
                acl_format(writer->arena, "%s.%s.", path, node->op->attributes[i].name);
            name_parameters(writer, branch, inner);
            name_nodes(writer, &branch->nodes, inner);
        }
    }
}

/* Whether a reader takes it for a name, as opposed to a number or a mistake. */
static bool can_name_extent(const char *name)
{
    return *name && !starts_as_a_number(name) && strcmp(name, "?") != 0 &&
           strcmp(name, "None") != 0 && acl_utf8_valid_length(name, strlen(name)) == strlen(name);
}

/* The first round keeps the names that will do, so that the second cannot make up one of them. */
static void name_extents(acl_yaml_writer *writer, bool makes_up)
{
    size_t serial = 0;
    for (size_t i = 0; i < acl_graph_entry_count(writer->graph); i++) {
        const acl_declaration *declared = acl_graph_entry(writer->graph, i)->declared;
        for (int axis = 0; axis < declared->desc.rank; axis++) {
            const char *name = declared->extent_names[axis];
            if (!name || acl_map_get(&writer->extents, name) || can_name_extent(name) == makes_up)
                continue;
            const char *written = name;
            while (makes_up && (written == name || acl_map_get(&writer->extents, written)))
                written = acl_format(writer->arena, "extent_%zu", ++serial);
            acl_map_put(writer->arena, &writer->extents, name, (void *)written);
        }
    }
}

static bool keep_name(acl_yaml_writer *writer, const char *kind, const char *name,
                      acl_location where)
{
    size_t size = strlen(name);
    if (size > 0 && size <= ACL_YAML_MAX_NAME && acl_utf8_valid_length(name, size) == size)
        return true;
    return acl_report_error(writer->report, where,
                            "a graph file cannot keep the name of %s '%.80s': a name is 1 to %d "
                            "bytes of UTF-8; rename it in the model",
                            kind, name, ACL_YAML_MAX_NAME);
}

bool acl_yaml_name_graph(acl_yaml_writer *writer)
{
    const acl_graph *graph = writer->graph;
    bool ok = true;
    for (size_t i = 0; i < acl_graph_entry_count(graph); i++) {
        const acl_value *input = acl_graph_entry(graph, i);
        ok &= keep_name(writer, i < graph->inputs.count ? "input" : "state", input->name,
                        input->where);
        writer->notes[input->id].name = take(writer, input->name);
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const acl_output *output = &graph->outputs.items[i];
        acl_yaml_value_info *note = &writer->notes[output->value->id];
        if (note->output == output->name && acl_map_get(&writer->taken, output->name))
            note->output = NULL; /* an input has that name */
        if (writer->naming == ACL_YAML_TIDY_NAMES)
            take(writer, output->name);
        else
            note->output = NULL; /* a node may have that name, and not be what the output shows */
        ok &= keep_name(writer, "output", output->name, output->where);
        for (size_t k = 0; writer->naming == ACL_YAML_TIDY_NAMES && k < output->aliases.count; k++)
            take(writer, output->aliases.items[k]); /* a value of that name would hide it */
    }
    name_extents(writer, false);
    name_extents(writer, true);
    name_nodes(writer, &graph->nodes, "");
    return ok;
}
