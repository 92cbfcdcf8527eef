/* Finds the dense layers and embedding tables of a graph, and which of them share their weights. */

#include "graph/setting.h"
#include "graph/uses.h"
#include "ops/nn/layer.h"
#include "ops/registry.h"
#include "tools/quantize/blocks.h"

/* Every column matters at least so much, beside a mean of 1: the estimates are rough. */
static const float least_importance = 0.1F;

typedef struct chooser {
    acl_arena *arena;
    quantize_choice *choice;
    quantize_network named;
    quantize_energies energies;
    const acl_users *users; /* in the checked graph */
} chooser;

static void list_nodes(acl_arena *arena, const acl_node_list *nodes, acl_node_list *all)
{
    for (size_t n = 0; n < nodes->count; n++) {
        acl_node *node = nodes->items[n];
        ACL_PUSH(arena, *all, node);
        for (size_t i = 0; i < acl_op_attribute_count(node->op); i++)
            if (node->settings[i].branch)
                list_nodes(arena, &node->settings[i].branch->nodes, all);
    }
}

const acl_node *quantize_checked_node(const quantize_choice *choice, const acl_node *written)
{
    const acl_value *result = choice->checked_values[written->outputs.items[0]->id];
    return result && result->known && result->producer->op == written->op ? result->producer : NULL;
}

/* An operand as a checked value, even of a node that was not checked; or NULL. Such a node's
 * implied weights have the type of x, which the file's tells only if it is f32. */
static const acl_value *operand_of(const chooser *self, const acl_node *written, size_t operand)
{
    const acl_node *checked = quantize_checked_node(self->choice, written);
    if (checked)
        return acl_node_value(checked, operand);
    if (operand < written->inputs.count) {
        const acl_value *value = acl_node_value(written, operand);
        return value ? self->choice->checked_values[value->id] : NULL;
    }
    const acl_weights *weights = self->choice->source->weights;
    const char *name = acl_format(self->arena, "%s.weight", written->name);
    const acl_named_tensor *stored = weights ? acl_map_get(&weights->by_name, name) : NULL;
    if (!stored || stored->desc.type != ACL_F32)
        return NULL;
    const acl_value value = {.kind = ACL_CONSTANT,
                             .data = stored->data,
                             .desc = stored->desc,
                             .name = name,
                             .lazy = stored->lazy};
    return acl_duplicate(self->arena, &value, 1, sizeof value);
}

/* Not the rows of another table, which a recommender multiplies by. */
static bool is_activation(const acl_value *value)
{
    const bool is_rows = value->producer && value->producer->op == &acl_op_gather &&
                         acl_node_value(value->producer, 0)->fixed;
    return value->known && !value->fixed && !is_rows && value->desc.rank > 0 &&
           value->desc.shape[value->desc.rank - 1] > 1;
}

/* Whether gathered rows are factors, as the sines and cosines of a rotary embedding are. */
static bool are_factors(const chooser *self, const acl_value *rows, int nodes_left)
{
    const acl_users *users = &self->users[rows->id];
    for (size_t i = 0; nodes_left > 0 && i < users->count; i++) {
        const acl_node *user = users->items[i];
        if (!user)
            continue;
        const bool is_first = acl_node_value(user, 0) == rows;
        if ((user->op == &acl_op_rotary_embedding && !is_first) ||
            (user->op == &acl_op_mul && is_activation(acl_node_value(user, is_first)) &&
             acl_node_value(user, is_first) != rows))
            return true;
        const bool moves = user->op->flags & (ACL_OP_SELECTS | ACL_OP_KEEPS_VALUES | ACL_OP_VIEW);
        for (size_t k = 0; moves && k < user->outputs.count; k++)
            if (are_factors(self, user->outputs.items[k], nodes_left - 1))
                return true;
    }
    return false;
}

static bool is_embedding(const chooser *self, const acl_node *written, quantize_matrix *matrix)
{
    const acl_node *checked = quantize_checked_node(self->choice, written);
    return checked && checked->op == &acl_op_gather && acl_node_int(checked, "axis") % 2 == 0 &&
           quantize_matrix_of(acl_node_value(checked, 0), false, matrix);
}

static uint64_t hash_of_first_row(acl_arena *arena, quantize_matrix matrix)
{
    acl_arena *brief = acl_arena_child(arena);
    matrix = quantize_open_matrix(brief, matrix);
    float *row = ACL_NEW_ARRAY(brief, float, matrix.length);
    quantize_read_row(&matrix, 0, row);
    const uint64_t hash = acl_hash(ACL_HASH_SEED, row, matrix.length * sizeof *row);
    acl_arena_destroy(brief);
    return hash;
}

/* Exporters store a tied table twice, once transposed. */
static quantize_weight *weight_for(const chooser *self, quantize_matrix matrix)
{
    const uint64_t first_row = hash_of_first_row(self->arena, matrix);
    for (size_t i = 0; i < self->choice->weights.count; i++) {
        quantize_weight *known = self->choice->weights.items[i];
        if (known->first_row == first_row &&
            quantize_same_matrix(self->arena, known->matrix, matrix))
            return known;
    }
    quantize_weight *weight = ACL_NEW(self->arena, quantize_weight);
    *weight = (quantize_weight){self->choice->weights.count, matrix.value->name, matrix, first_row,
                                ACL_NEW_ARRAY(self->arena, float, matrix.length)};
    for (size_t i = 0; i < matrix.length; i++)
        weight->importance[i] = least_importance;
    ACL_PUSH(self->arena, self->choice->weights, weight);
    return weight;
}

static void add_importance(quantize_weight *weight, const float *energy)
{
    const size_t length = weight->matrix.length;
    double mean = 0;
    for (size_t i = 0; energy && i < length; i++)
        mean += energy[i] / (double)length;
    for (size_t i = 0; i < length; i++)
        weight->importance[i] += energy ? (float)(energy[i] / mean) : 1;
}

static void consider(const chooser *self, const acl_node *written)
{
    enum { MOST_MOVES = 6 };
    const acl_node *checked = quantize_checked_node(self->choice, written);
    const bool is_layer = written->op == &acl_op_fully_connected || written->op == &acl_op_matmul;
    quantize_matrix matrix;
    if (checked && checked->outputs.items[0]->fixed)
        return;
    if (is_layer ? !quantize_dense_weights(checked ? checked : written,
                                           operand_of(self, written, ACL_LAYER_WEIGHT), &matrix)
                 : !is_embedding(self, written, &matrix))
        return;
    /* Without its operands, a node's type is its weights'. */
    if (matrix.length < QUANTIZE_SHORTEST_BLOCK || (!checked && matrix.value->desc.type != ACL_F32))
        return;
    quantize_weight *weight = weight_for(self, matrix);
    self->choice->weight_of[written->outputs.items[0]->id] = weight;
    weight->is_kept |= quantize_origin_of(&self->named, written).kept;
    weight->is_kept |= !is_layer && are_factors(self, checked->outputs.items[0], MOST_MOVES);
    weight->has_a_layer |= is_layer;
    if (is_layer)
        add_importance(weight, checked ? self->energies.of[acl_node_value(checked, ACL_LAYER_X)->id]
                                       : NULL);
}

bool quantize_choose_weights(acl_arena *arena, const acl_graph *source, const acl_graph *checked,
                             cli_words kept, quantize_choice *choice, acl_report *report)
{
    *choice = (quantize_choice){
        source,
        checked,
        .checked_values = ACL_NEW_ARRAY(arena, const acl_value *, source->values.count),
        .weight_of = ACL_NEW_ARRAY(arena, quantize_weight *, source->values.count),
    };
    list_nodes(arena, &source->nodes, &choice->nodes);
    for (size_t i = 0; i < checked->values.count; i++)
        if (checked->values.items[i]->written)
            choice->checked_values[checked->values.items[i]->written->id] =
                checked->values.items[i];
    acl_graph all_nodes = {.nodes = choice->nodes};
    chooser self = {arena, choice, {source, &all_nodes}, .users = acl_list_users(arena, checked)};
    if (!quantize_name_nodes(arena, &self.named, kept, report))
        return false;

    self.energies = quantize_estimate_energies(arena, checked);
    for (size_t n = 0; n < choice->nodes.count; n++)
        consider(&self, choice->nodes.items[n]);
    /* The few rows of a small table are in every result, and kernels would widen it anyway. */
    for (size_t i = 0; i < choice->weights.count; i++) {
        quantize_weight *weight = choice->weights.items[i];
        weight->is_kept |=
            !weight->has_a_layer && weight->matrix.rows * weight->matrix.length <= ACL_SMALL_TENSOR;
    }
    return true;
}
