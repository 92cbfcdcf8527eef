/* Lazy constants: large ones whose data is made only while their layer is packed, so that no second
 * copy of a network's weights is ever held. Until then they have `lazy`, and no `data`.
 *
 * A pass that must read such a constant calls acl_constant_data(). */

#ifndef ACL_PASSES_LAZY_CONSTANT_H
#define ACL_PASSES_LAZY_CONSTANT_H

#include "base/pool.h"
#include "graph/graph.h"

/* Makes a constant lazy. Its data is made at once if it is small, or if the graph does not
 * come from a validation that `allows_lazy`. */
void acl_set_lazy(const acl_graph *graph, acl_value *constant, const acl_lazy_constant *lazy);

/* Its elements are those of a source graph's tensor, which needs no alignment and may be of
 * another float type. */
void acl_take_stored(const acl_graph *graph, acl_value *constant, const acl_named_tensor *stored);
/* Its elements are those of `from`, which is of another float type. */
void acl_set_lazy_converted(const acl_graph *graph, acl_value *constant, acl_value *from);
/* Its elements are those of `from`, in f32, times a gain for each index of an axis. */
void acl_set_lazy_scaled(const acl_graph *graph, acl_value *constant, acl_value *from, int axis,
                         const double *gains);
/* The result of a `dequantize` of constant bytes to f32, whose key is set. */
void acl_set_lazy_dequantised(const acl_graph *graph, const acl_node *node);
/* The same in a dry run. If a run would keep the result as blocks, it gets their layout, so that
 * the passes decide alike. Their numbers are all 0, and nothing is folded from them. */
void acl_outline_blocks(acl_arena *arena, const acl_node *node);

/* A matrix under one scale has a block for each row. This is the same with one for each column; or
 * NULL for any other constant. */
const acl_lazy_constant *acl_blocks_by_columns(acl_arena *arena, const acl_value *matrix);

/* Whether two matrices of f32 can be joined along an axis, and stay as narrow as they are. */
bool acl_can_join(const acl_value *a, const acl_value *b, int axis);
/* Its elements are those of such parts, or of vectors, joined along an axis. In a dry run it gets
 * only the layout of their blocks, if they have any. */
void acl_set_lazy_joined(const acl_graph *graph, acl_value *constant, acl_value *const *parts,
                         size_t count, int axis, bool dry);

/* Names a constant's contents among those of its model: by the tensor that it comes from, and what
 * was done to that. Only one that a pass wrote out, and that is small, is named by its elements. */
uint64_t acl_constant_key(acl_value *constant);

/* Writes a lazy constant's data into `to`. The pool may be NULL. */
void acl_materialise(const acl_value *constant, acl_pool *pool, void *to);
/* The data of a value, which is made now, in a child of the arena, if it is lazy. */
const void *acl_constant_data(acl_arena *arena, acl_value *value);
/* Frees the data that a pass made for this value alone, if there is any. */
void acl_release_constant(acl_value *value);

#endif
