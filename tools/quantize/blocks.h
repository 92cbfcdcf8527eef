/* Block weights: a model whose matrices are integers, and whose other values stay floats. */

#ifndef QUANTIZE_BLOCKS_H
#define QUANTIZE_BLOCKS_H

#include "base/pool.h"
#include "tools/quantize/scheme.h"

enum { QUANTIZE_SHORTEST_BLOCK = 16, QUANTIZE_LONGEST_BLOCK = 256, QUANTIZE_USUAL_BLOCK = 32 };

typedef struct quantize_block_format {
    int bits; /* 4 or 8 */
    int block_size;
    bool has_zero_points;
    bool keeps_float_arithmetic;
} quantize_block_format;

/* ---- Constant matrices, a row at a time: matrix.c -------------------------------------------- */

/* A checked value as rows of floats. Those of a dense layer's weights are its units. */
typedef struct quantize_matrix {
    const acl_value *value;
    size_t rows, length;
    bool is_transposed; /* its rows are the value's columns */
} quantize_matrix;

/* False unless it is a matrix of f32 or f16 that follows from float constants alone. */
bool quantize_matrix_of(const acl_value *value, bool is_transposed, quantize_matrix *matrix);
/* The same matrix, fit to be read for as long as the arena lasts. */
quantize_matrix quantize_open_matrix(acl_arena *arena, quantize_matrix matrix);
/* It may be called on any thread. */
void quantize_read_row(const quantize_matrix *open, size_t row, float *to);
bool quantize_same_matrix(acl_arena *arena, quantize_matrix a, quantize_matrix b);

/* ---- How large each channel is likely to be: energy.c ---------------------------------------- */

/* Estimates, from the weights alone, of the mean square at each index of a value's last axis. */
typedef struct quantize_energies {
    acl_arena *arena;
    const float **of; /* by the ids in the checked graph; NULL stands for ones */
} quantize_energies;

/* Whether a node is a dense layer, or a matmul that could be one, with constant weights. */
bool quantize_dense_weights(const acl_node *node, const acl_value *weights,
                            quantize_matrix *matrix);
quantize_energies quantize_estimate_energies(acl_arena *arena, const acl_graph *checked);

/* ---- Codes and scales: rounding.c ------------------------------------------------------------ */

/* As a weights file holds them. */
typedef struct quantize_blocks {
    acl_named_tensor codes, scales, zero_points; /* the last may have no data */
    quantize_error error;
} quantize_blocks;

/* `importance` weighs the squared error in each column. False if the matrix has a number that is
 * not finite, or nearly so. */
bool quantize_round_matrix(acl_arena *arena, acl_pool *pool, quantize_matrix matrix,
                           const float *importance, const quantize_block_format *format,
                           quantize_blocks *blocks);

/* ---- Which matrices become blocks: choose.c -------------------------------------------------- */

/* One matrix, however many nodes read it and however many copies of it the model has. */
typedef struct quantize_weight {
    size_t id; /* its index among the weights */
    const char *name;
    quantize_matrix matrix;
    uint64_t first_row; /* a hash */
    float *importance;
    bool is_kept;     /* in float */
    bool has_a_layer; /* and is not only a table */
    quantize_blocks blocks;
} quantize_weight;

typedef struct quantize_choice {
    const acl_graph *source, *checked;
    acl_node_list nodes; /* of the source, with those of its branches and loops */
    /* By the ids of the source's values. */
    const acl_value **checked_values; /* NULL where validation did not come */
    quantize_weight **weight_of;      /* what a node reads, by its first result; or NULL */
    ACL_LIST(quantize_weight *) weights;
} quantize_choice;

/* False after an error in `kept`, which is as quantize_name_nodes() takes it. */
bool quantize_choose_weights(acl_arena *arena, const acl_graph *source, const acl_graph *checked,
                             cli_words kept, quantize_choice *choice, acl_report *report);
/* What validation made of a node of the source; NULL if it could not check that. */
const acl_node *quantize_checked_node(const quantize_choice *choice, const acl_node *written);

static inline const quantize_weight *quantize_weight_of(const quantize_choice *choice,
                                                        const acl_node *written)
{
    return choice->weight_of[written->outputs.items[0]->id];
}

/* ---- The graph that reads them: substitute.c ------------------------------------------------- */

/* The source as it was written, but for the weights that are not kept. The two share the rest. */
acl_graph *quantize_substitute(acl_arena *arena, const quantize_choice *choice,
                               const quantize_block_format *format);

#endif
