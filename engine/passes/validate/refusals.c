/* Reports the refused nodes that validation has reached: once for each operator, with a count, and
 * with the values at which the model can be cut to do without it. */

#include <string.h>

#include "formats/edits.h"
#include "graph/custom.h"
#include "graph/uses.h"
#include "passes/validate/checker.h"

enum { MOST_REASONS = 4, MOST_CUTS = 4, MOST_OPERANDS = 16, MOST_ADVISED = 16 };

/* ---- Where to cut ---------------------------------------------------------------------------- */

typedef struct advisor {
    acl_arena *arena;
    const acl_checker *checker;
    bool *is_lost; /* by the id of a source's value: it needs a node that is refused or broken */
    bool reads_lost;
} advisor;

static void note_use(void *context, const acl_value *value, const acl_node *user)
{
    (void)user;
    advisor *self = context;
    self->reads_lost |= self->is_lost[value->id] || value->broken;
}

static void lose_results(const advisor *self, const acl_node *node)
{
    for (size_t i = 0; i < node->outputs.count; i++)
        self->is_lost[node->outputs.items[i]->id] = true;
}

/* A state is lost with its next value. False if they chain too far to follow. */
static bool find_losses(advisor *self)
{
    enum { MOST_ROUNDS = 16 };
    const acl_graph *source = self->checker->source;
    for (size_t i = 0; i < self->checker->refused.count; i++)
        lose_results(self, self->checker->refused.items[i]);
    bool goes_on = true;
    for (int round = 0; goes_on && round < MOST_ROUNDS; round++) {
        for (size_t n = 0; n < source->nodes.count; n++) {
            self->reads_lost = source->nodes.items[n]->broken;
            acl_visit_node_uses(source->nodes.items[n], note_use, self);
            if (self->reads_lost)
                lose_results(self, source->nodes.items[n]);
        }
        goes_on = false;
        for (size_t i = 0; i < source->states.count; i++) {
            const acl_state *state = &source->states.items[i];
            goes_on |= self->is_lost[state->next->id] && !self->is_lost[state->value->id];
            self->is_lost[state->value->id] |= self->is_lost[state->next->id];
        }
    }
    return !goes_on;
}

/* The file's own name, which a viewer shows, or else the graph's. NULL if no cut can name it. */
static const char *name_for_cut(const acl_graph *source, const acl_value *value)
{
    for (size_t i = 0; !source->source->text && i < source->aliases.count; i++) {
        const acl_alias *alias = &source->aliases.items[i];
        if (alias->value == value && acl_find_outer_value(source, alias->name, "", NULL) == value)
            return alias->name;
    }
    return acl_find_outer_value(source, value->name, "", NULL) == value ? value->name : NULL;
}

/* Appends " --cut NAME", as a shell takes it. */
static const char *with_cut(acl_arena *arena, const char *cuts, const char *name)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:-";
    const char *quote = !name[strspn(name, plain)] ? "" : strchr(name, '\'') ? "\"" : "'";
    return acl_format(arena, "%s --cut%s%s%s%s", cuts, *name == '-' ? "=" : " ", quote, name,
                      quote);
}

static const char *cuts_before(const advisor *self, const acl_node *node)
{
    const char *cuts = "";
    for (size_t i = 0, count = 0;
         i < ACL_MIN(node->inputs.count, MOST_OPERANDS) && count < MOST_CUTS; i++) {
        const acl_value *value = acl_node_value(node, i);
        if (!value || value->kind != ACL_RESULT || self->is_lost[value->id])
            continue;
        const acl_value *checked = self->checker->values[value->id];
        bool is_fit = !checked || !checked->is_sequence;
        for (size_t k = 0; k < i; k++)
            is_fit &= acl_node_value(node, k) != value;
        const char *name = is_fit ? name_for_cut(self->checker->source, value) : NULL;
        count += name != NULL;
        cuts = name ? with_cut(self->arena, cuts, name) : cuts;
    }
    return *cuts ? acl_format(self->arena, ";%s gives what comes before it", cuts) : "";
}

static const char *cuts_at_outputs(const advisor *self)
{
    const acl_graph *source = self->checker->source;
    const char *cuts = "";
    size_t count = 0;
    for (size_t i = 0; i < source->outputs.count; i++) {
        const acl_output *output = &source->outputs.items[i];
        if (!self->is_lost[output->value->id] && !output->value->broken && ++count <= MOST_CUTS)
            cuts = with_cut(self->arena, cuts, output->name);
    }
    return count == 0 ? ""
                      : acl_format(self->arena, ";%s%s gives the output%s that can be had", cuts,
                                   count > MOST_CUTS ? " (and so on)" : "", count > 1 ? "s" : "");
}

/* ---- The messages ---------------------------------------------------------------------------- */

typedef ACL_LIST(const acl_node *) group;

static const char *name_of(const acl_node *node)
{
    const char *own = acl_custom_of(node)->name_in_file;
    return own ? own : node->name;
}

static const char *reason_of(const acl_node *node)
{
    const char *reason = acl_custom_of(node)->reason;
    return reason ? reason : "the engine has no such operator";
}

/* The first node's, and then a few that differ. */
static const char *list_reasons(acl_arena *arena, const group *nodes)
{
    acl_map told = {0};
    const char *text = "";
    for (size_t i = 0; i < nodes->count; i++) {
        const acl_node *node = nodes->items[i];
        if ((*acl_map_counter(arena, &told, reason_of(node)))++ > 0)
            continue;
        if (told.count > MOST_REASONS)
            return acl_format(arena, "%s; and there are more reasons", text);
        text = i == 0 ? acl_format(arena, "%.400s", reason_of(node))
                      : acl_format(arena, "%s; for '%.80s': %.200s", text, name_of(node),
                                   reason_of(node));
    }
    return text;
}

static void report_group(acl_arena *arena, const group *nodes, const char *remedy,
                         acl_report *report)
{
    const acl_node *node = nodes->items[0];
    const acl_custom *custom = acl_custom_of(node);
    const acl_phrase op = acl_phrase_of("%.160s%s%.60s", node->op->name, custom->detail ? ", " : "",
                                        custom->detail ? custom->detail : "");
    const char *verb = node->where.line > 0 ? "run" : "be imported";
    const char *subject =
        nodes->count == 1
            ? acl_format(arena, "node '%.200s' (%s) cannot %s", name_of(node), op.text, verb)
            : acl_format(arena, "%zu nodes (%s) cannot %s, the first of them '%.200s'",
                         nodes->count, op.text, verb, name_of(node));
    acl_report_error(report, node->where, "%s: %s%s%s", subject, list_reasons(arena, nodes), remedy,
                     custom->reason ? "" : "; a program can register it as a custom operator");
}

void acl_report_refusals(acl_checker *checker, size_t first)
{
    if (checker->refused.count == first)
        return;
    acl_arena *arena = acl_arena_child(checker->graph->arena);
    acl_map by_operator = {0};
    ACL_LIST(group *) groups = {0};
    for (size_t i = first; i < checker->refused.count; i++) {
        const acl_node *node = checker->refused.items[i];
        group *nodes = acl_map_get(&by_operator, node->op->name);
        if (!nodes) {
            nodes = ACL_NEW(arena, group);
            acl_map_put(arena, &by_operator, node->op->name, nodes);
            ACL_PUSH(arena, groups, nodes);
        }
        ACL_PUSH(arena, *nodes, node);
    }

    /* A segment is not the user's graph, and a branch that may never be taken needs no remedy. */
    advisor self = {arena, checker};
    bool advises = !checker->validation->given && checker->report == checker->certain;
    if (advises) {
        self.is_lost = ACL_NEW_ARRAY(arena, bool, checker->source->values.count);
        advises = find_losses(&self);
    }
    for (size_t i = 0; i < groups.count; i++) {
        const char *remedy =
            advises && i < MOST_ADVISED
                ? acl_format(arena, "%s%s", cuts_before(&self, groups.items[i]->items[0]),
                             i == 0 ? cuts_at_outputs(&self) : "")
                : "";
        report_group(arena, groups.items[i], remedy, checker->report);
    }
    checker->refused.count = first;
    acl_arena_destroy(arena);
}
