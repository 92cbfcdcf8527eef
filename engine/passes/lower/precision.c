/* Moves nodes between f16 and f32, and adds casts where the two meet. A model that is written in
 * f16 is widened, so that it is simplified, placed and laid out in f32. Then the nodes that gain by
 * f16 are narrowed. */

#include "passes/lower/lower.h"

#include <math.h>

#include "graph/check.h"
#include "graph/setting.h"
#include "ops/quant/lowp.h"
#include "ops/registry.h"
#include "passes/lazy_constant.h"
#include "passes/rewrite/editor.h"

/* A value in each precision that it has been needed in. Both are NULL if it has only been itself.
 */
typedef struct precisions {
    acl_value *f32, *f16;
} precisions;

/* In a dry run, a large one gets no data. */
static acl_value *converted_constant(acl_graph *graph, acl_value *constant, acl_type type, bool dry)
{
    acl_desc desc = constant->desc;
    desc.type = type;
    acl_value *converted = acl_graph_add_constant(graph, constant->name, &desc, NULL);
    if (acl_has_contents(constant) && (!dry || acl_desc_count(&desc) <= ACL_SMALL_TENSOR))
        acl_set_lazy_converted(graph, converted, constant);
    return converted;
}

/* A checked cast that serves another node, and has no back end yet. */
static acl_node *append_cast(acl_graph *graph, acl_value *value, acl_type type,
                             const acl_node *served, acl_report *report)
{
    acl_node *node = acl_node_create(graph, &acl_op_cast, value->name, served->where);
    acl_node_set_word(node, "to", acl_type_name(type));
    acl_editor_credit(node, served);
    node->serves = true;
    acl_node_add_input(node, value);
    acl_node_add_result(graph, node, value->name);
    acl_node_check(node, report);
    acl_graph_append(graph, node);
    return node;
}

/* ---- Widening -------------------------------------------------------------------------------- */

typedef struct widening {
    acl_editor *editor;
    const acl_selection *selection;
    acl_target plain;      /* without f16 arithmetic, which only the caller's wish brings in */
    precisions *versions;  /* of the values that were written as f16, by id */
    const bool *is_packed; /* by id; see find_packed_values() */
} widening;

static bool is_widened(const widening *self, const acl_value *value)
{
    return value && self->versions[value->id].f32 == value;
}

static bool was_f16(const widening *self, const acl_value *value)
{
    return value && (value->desc.type == ACL_F16 || is_widened(self, value));
}

static acl_value *widening_cast(const widening *self, acl_value *value, acl_type type,
                                const acl_node *served)
{
    acl_editor *editor = self->editor;
    if (acl_value_is_constant(value))
        return converted_constant(editor->graph, value, type, editor->dry);
    acl_node *cast = append_cast(editor->graph, value, type, served, editor->report);
    cast->inputs.items[0].value = NULL; /* so that the editor counts it as a reader */
    acl_editor_set_operand(editor, cast, 0, value);
    cast->outputs.items[0]->fixed = value->fixed;
    return cast->outputs.items[0];
}

static acl_value *fetch_widened(const widening *self, acl_value *value, bool wide,
                                const acl_node *reader)
{
    if (!was_f16(self, value))
        return value;
    precisions *both = &self->versions[value->id];
    if (!both->f32 && !both->f16)
        both->f16 = value;
    acl_value **wanted = wide ? &both->f32 : &both->f16;
    if (!*wanted)
        *wanted = widening_cast(self, value, wide ? ACL_F32 : ACL_F16, reader);
    return *wanted;
}

static const acl_declaration *widened_out(const acl_node *node)
{
    if (!node->out || node->out->desc.type != ACL_F16)
        return node->out;
    acl_declaration *out = acl_duplicate(node->arena, node->out, 1, sizeof *out);
    out->desc.type = ACL_F32;
    return out;
}

/* The weights of products, and what they are a transpose or a cast of. */
static const bool *find_multiplied_values(const acl_graph *graph)
{
    bool *is_multiplied = ACL_NEW_ARRAY(graph->arena, bool, graph->values.count);
    for (size_t i = graph->nodes.count; i-- > 0;) {
        const acl_node *node = graph->nodes.items[i];
        if (node->op == &acl_op_matmul || node->op == &acl_op_fully_connected)
            is_multiplied[acl_node_value(node, 1)->id] = acl_node_value(node, 1)->fixed;
        else if (node->op == &acl_op_transpose || node->op == &acl_op_cast)
            is_multiplied[acl_node_value(node, 0)->id] |= is_multiplied[node->outputs.items[0]->id];
    }
    return is_multiplied;
}

/* Blocks of weights, and the rows that are gathered from those or from a tied table. Kernels keep
 * such weights narrow if they stand for f32, so these are not rounded to f16 on the way. */
static const bool *find_packed_values(const acl_graph *graph)
{
    const bool *is_multiplied = find_multiplied_values(graph);
    bool *is_packed = ACL_NEW_ARRAY(graph->arena, bool, graph->values.count);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const acl_node *node = graph->nodes.items[i];
        const acl_value *x = acl_node_value(node, 0), *y = node->outputs.items[0];
        if (!x || !x->fixed || acl_desc_count(&x->desc) <= ACL_SMALL_TENSOR ||
            !acl_type_is_float(y->desc.type))
            continue;
        if (node->op == &acl_op_dequantize)
            is_packed[y->id] = y->fixed && x->desc.rank == 2;
        else if (node->op == &acl_op_gather)
            is_packed[y->id] =
                is_packed[x->id] || (x->desc.type == ACL_F16 && is_multiplied[x->id]);
        else if (node->op == &acl_op_transpose || node->op == &acl_op_cast)
            is_packed[y->id] = is_packed[x->id];
    }
    return is_packed;
}

/* A node that only moves data takes what is there: a table is widened after the look-up. */
static bool wants_f32(const widening *self, const acl_node *node)
{
    /* A number that is drawn in f32 could round up to the end of its range. A custom operator
     * gets the types that the model gives it. */
    if (acl_is_left_to_reference(node, self->selection) ||
        (node->op->flags & (ACL_OP_RANDOM | ACL_OP_CUSTOM)))
        return false;
    bool has_f16 = false;
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (is_widened(self, acl_node_value(node, i)))
            return true;
        has_f16 |= was_f16(self, acl_node_value(node, i));
    }
    for (size_t i = 0; i < node->outputs.count; i++)
        has_f16 |= acl_node_output(node, i)->type == ACL_F16;
    return has_f16 && (self->is_packed[node->outputs.items[0]->id] ||
                       self->selection->cpu->refusal(node, &self->plain));
}

static void widen_node(const widening *self, acl_node *node)
{
    const bool wide =
        wants_f32(self, node) && acl_node_retyped(self->editor->graph, node, ACL_F16,
                                                  &(acl_desc){ACL_F32}, widened_out(node));
    for (size_t i = 0; i < node->inputs.count; i++)
        acl_editor_set_operand(self->editor, node, i,
                               fetch_widened(self, acl_node_value(node, i), wide, node));
    acl_graph_append(self->editor->graph, node);
    if (!wide)
        return;

    for (size_t i = 0; i < node->outputs.count; i++)
        if (acl_node_output(node, i)->type == ACL_F16)
            self->versions[node->outputs.items[i]->id].f32 = node->outputs.items[i];
    node->out = widened_out(node);
    acl_editor_check(self->editor, node);
    for (size_t i = 0; i < node->outputs.count; i++)
        if (acl_node_output(node, i)->type == ACL_F16) /* an attribute names its type */
            self->versions[node->outputs.items[i]->id].f32 = NULL;
}

/* A written cast keeps its result. Between f16 and any type but f32, it goes by way of f32. */
static void widen_cast(const widening *self, acl_node *cast)
{
    const acl_type to = acl_node_output(cast, 0)->type;
    acl_value *x = acl_node_value(cast, 0), *result = cast->outputs.items[0];
    const bool is_packed = x->desc.type == ACL_F32 && self->is_packed[x->id];
    x = fetch_widened(self, x, to != ACL_F32 || is_packed, cast);
    if (to == ACL_F16 && x->desc.type != ACL_F32)
        x = widening_cast(self, x, ACL_F32, cast);
    acl_editor_set_operand(self->editor, cast, 0, x);
    acl_graph_append(self->editor->graph, cast);
    if (to == ACL_F16 && is_packed) {
        acl_node_set_word(cast, "to", acl_type_name(ACL_F32));
        cast->out = widened_out(cast);
        acl_editor_check(self->editor, cast);
        self->versions[result->id].f32 = result;
    }
}

void acl_widen(acl_editor *editor, const acl_selection *selection)
{
    acl_graph *graph = editor->graph;
    widening self = {editor, selection, *selection->target,
                     ACL_NEW_ARRAY(graph->arena, precisions, graph->values.count),
                     find_packed_values(graph)};
    self.plain.features = 0;
    const acl_node_list nodes = graph->nodes;
    graph->nodes = (acl_node_list){0};
    for (size_t i = 0; i < nodes.count; i++) {
        if (nodes.items[i]->op == &acl_op_cast &&
            !acl_is_left_to_reference(nodes.items[i], selection))
            widen_cast(&self, nodes.items[i]);
        else
            widen_node(&self, nodes.items[i]);
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        acl_value *shown = graph->outputs.items[i].value;
        acl_editor_set_output(editor, i, fetch_widened(&self, shown, false, shown->producer));
    }
}

/* ---- Narrowing ------------------------------------------------------------------------------- */

typedef struct narrowing {
    acl_graph *graph;
    const acl_selection *selection;
    bool asked, dry;
    acl_report *report;
    precisions *versions; /* by id */
    const bool *is_exact; /* by id: quantised integers are made from it */
} narrowing;

static bool is_f32(const acl_value *value)
{
    return value && value->desc.type == ACL_F32;
}

static bool is_on_device(const acl_node *node)
{
    return node && node->backend && node->backend->on_device;
}

static acl_value *narrowing_cast(const narrowing *self, acl_value *value, acl_type type,
                                 const acl_node *served)
{
    if (acl_value_is_constant(value))
        return converted_constant(self->graph, value, type, self->dry);
    acl_node *node = append_cast(self->graph, value, type, served, self->report);
    const bool by_device = is_on_device(served) || is_on_device(acl_maker_of(value));
    node->backend =
        acl_select_for(node, by_device ? self->selection->device : NULL, self->selection);
    return node->outputs.items[0];
}

static acl_value *fetch_narrowed(const narrowing *self, acl_value *value, bool narrow,
                                 const acl_node *reader)
{
    if (!value)
        return NULL;
    precisions *both = &self->versions[value->id];
    if (!is_f32(value))
        return both->f16 ? both->f16 : value;
    if (!both->f32 && !both->f16)
        both->f32 = value;
    if (narrow && !both->f16)
        both->f16 = narrowing_cast(self, value, ACL_F16, reader);
    if (!narrow && !both->f32)
        both->f32 = narrowing_cast(self, both->f16, ACL_F32, reader);
    return narrow ? both->f16 : both->f32;
}

bool acl_fits_in_f16(const acl_value *constant)
{
    const int64_t count = acl_desc_count(&constant->desc);
    for (int64_t i = 0; i < count; i++) {
        float size = fabsf(((const float *)constant->data)[i]);
        if ((size > 65504 && isfinite(size)) || (count == 1 && size > 0 && size < 0x1p-14F))
            return false;
    }
    return true;
}

/* A copy of the node in f16, with results of its own; or NULL if that fails or gains nothing. */
static acl_node *try_in_f16(const narrowing *self, const acl_node *node)
{
    bool gains = false;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *operand = acl_node_value(node, i);
        if (is_f32(operand) && operand->data &&
            acl_desc_count(&operand->desc) <= ACL_SMALL_TENSOR && !acl_fits_in_f16(operand))
            return NULL;
        gains |= is_f32(operand) && !acl_value_is_constant(operand);
    }
    const acl_declaration *out = is_f32(node->outputs.items[0]) ? NULL : node->out;
    acl_node *trial =
        gains ? acl_node_retyped(self->graph, node, ACL_F32, &(acl_desc){ACL_F16}, out) : NULL;
    const bool is_refused =
        trial && node->backend && node->backend->refusal(trial, self->selection->target);
    return is_refused ? NULL : trial;
}

static bool is_quantised(const acl_node *node)
{
    return (node->op->flags & ACL_OP_QUANTISED) || acl_node_lowp(node);
}

static bool must_be_exact(const bool *is_exact, const acl_node *node)
{
    for (size_t i = 0; i < node->outputs.count; i++)
        if (is_exact[node->outputs.items[i]->id])
            return true;
    return is_quantised(node);
}

static const bool *find_exact_values(const acl_graph *graph)
{
    bool *is_exact = ACL_NEW_ARRAY(graph->arena, bool, graph->values.count);
    for (size_t i = graph->nodes.count; i-- > 0;) {
        const acl_node *node = graph->nodes.items[i];
        if (!must_be_exact(is_exact, node))
            continue;
        for (size_t operand = 0; operand < node->inputs.count; operand++)
            if (acl_node_value(node, operand))
                is_exact[acl_node_value(node, operand)->id] = true;
    }
    return is_exact;
}

static bool was_written_in_f16(const acl_node *node)
{
    const acl_node *written = node->origins.count > 0 ? node->origins.items[0] : NULL;
    return written && written->op != &acl_op_cast && acl_node_output(written, 0)->type == ACL_F16;
}

static bool reads_f16(const narrowing *self, const acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *value = acl_node_value(node, i);
        if (is_f32(value) && self->versions[value->id].f16 && !self->versions[value->id].f32)
            return true;
    }
    return false;
}

/* Blocks are narrower than f16 already, and a tied table would be held twice. */
static bool reads_packed_weights(const acl_node *node)
{
    for (size_t i = 0; i < node->inputs.count; i++) {
        const acl_value *operand = acl_node_value(node, i);
        if (operand && (acl_blocks_of(operand) || operand->is_tied))
            return true;
    }
    return false;
}

/* On the cpu the GEMMs gain by f16. What lies between them, like a view anywhere, takes what
 * is there. */
static bool wants_f16(const narrowing *self, const acl_node *node)
{
    if (!node->backend)
        return reads_f16(self, node);
    if (node->op == &acl_op_cast || is_quantised(node) || reads_packed_weights(node))
        return false;
    const bool asked = self->asked && !must_be_exact(self->is_exact, node);
    if (node->backend->on_device)
        return asked || was_written_in_f16(node);
    if (!asked || node->backend != self->selection->cpu ||
        !(self->selection->target->features & ACL_FEATURE_FP16))
        return false;
    return node->multiply_adds > 0 || reads_f16(self, node);
}

/* A cast that widening added is left out if its f16 operand is at hand, until a reader needs it. */
static bool skip_cast(const narrowing *self, const acl_node *node)
{
    if (node->op != &acl_op_cast || !node->serves)
        return false;
    acl_value *x = acl_node_value(node, 0), *narrow = self->versions[x->id].f16;
    if (!narrow && x->desc.type == ACL_F16)
        narrow = x;
    self->versions[node->outputs.items[0]->id].f16 = narrow;
    return narrow != NULL;
}

static void narrow_node(const narrowing *self, acl_node *node)
{
    acl_node *narrow = wants_f16(self, node) ? try_in_f16(self, node) : NULL;
    acl_node *kept = narrow ? narrow : node;
    for (size_t i = 0; i < node->inputs.count; i++)
        kept->inputs.items[i].value = fetch_narrowed(self, acl_node_value(node, i), narrow, node);
    acl_graph_append(self->graph, kept);
    if (!narrow)
        return;
    for (size_t i = 0; i < node->outputs.count; i++) {
        acl_value *written = node->outputs.items[i];
        if (is_f32(written) && acl_node_output(narrow, i)->type == ACL_F16)
            self->versions[written->id].f16 = narrow->outputs.items[i];
        else
            narrow->outputs.items[i] = written;
        written->producer = narrow;
    }
    acl_node_check(narrow, self->report);
}

static bool has_f16_on_device(const acl_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (is_on_device(graph->nodes.items[i]) && was_written_in_f16(graph->nodes.items[i]))
            return true;
    return false;
}

void acl_narrow_to_f16(acl_graph *graph, const acl_selection *selection, bool asked, bool dry,
                       acl_value_map value_map, acl_report *report)
{
    if (!asked && !has_f16_on_device(graph))
        return;
    acl_find_tied_weights(graph);
    precisions *versions = ACL_NEW_ARRAY(graph->arena, precisions, graph->values.count);
    const narrowing self = {
        graph, selection, asked, dry, report, versions, find_exact_values(graph)};
    acl_node_list nodes = graph->nodes;
    graph->nodes = (acl_node_list){0};
    for (size_t i = 0; i < nodes.count; i++)
        if (!skip_cast(&self, nodes.items[i]))
            narrow_node(&self, nodes.items[i]);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        acl_value **shown = &graph->outputs.items[i].value;
        if ((*shown)->producer)
            *shown = fetch_narrowed(&self, *shown, false, (*shown)->producer);
    }
    for (size_t id = 0; id < value_map.count; id++) {
        const acl_value **mapped = &value_map.of[id].value;
        const precisions *both = &versions[(*mapped)->id];
        if (both->f16 && both->f32 != *mapped) /* it is made in f16 */
            *mapped = both->f16;
    }
}
