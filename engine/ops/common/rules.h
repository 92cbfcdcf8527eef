/* Rules that many operators share. Each acl_require_* reports what is wrong and returns false. */

#ifndef ACL_OPS_COMMON_RULES_H
#define ACL_OPS_COMMON_RULES_H

#include "graph/setting.h"

/* For operators whose rules are stated in f32. */
#define ACL_NARROW_FLOAT_TYPES (ACL_FLOAT_TYPES & ~ACL_TYPE_BIT(ACL_F64))

/* As acl_reject, pointing at an entry of `in`. It tells apart the repeats of an operand, and an
 * operand from the attribute of the same name. */
bool acl_reject_operand(acl_report *report, const acl_node *node, size_t operand,
                        const char *format, ...) ACL_PRINTF(4, 5);

/* "1 channel", "6 channels" */
acl_phrase acl_count_phrase(int64_t count, const char *noun);

/* `most` may be ACL_MAX_RANK, for no upper bound. */
bool acl_require_rank(const acl_node *node, size_t operand, int least, int most,
                      acl_report *report);
/* That `operand`, if it is there, has the type of operand `model`. */
bool acl_require_same_type(const acl_node *node, size_t operand, size_t model, acl_report *report);
/* That `operand`, if it is there, is a vector with an element for each `noun` of operand `owner`.
 */
bool acl_require_vector(const acl_node *node, size_t operand, int64_t length, const char *noun,
                        size_t owner, acl_report *report);
/* That the optional `operand` is absent if the attribute `flag` is false. */
bool acl_require_flag_for(const acl_node *node, size_t operand, const char *flag,
                          acl_report *report);
/* That `out` does not ask for f64. */
bool acl_require_narrow_out(const acl_node *node, acl_report *report);
/* A number as a node holds it: rounded to f32, unless its first operand is f64. */
double acl_node_real(const acl_node *node, double number);
/* Reads an attribute so; it must be finite. Leaves `number` alone if the operator has none. */
bool acl_read_real(const acl_node *node, const char *key, double *number, acl_report *report);
/* That a result is within the limits, for inference that goes on to multiply its extents. */
bool acl_require_fits(const acl_node *node, const acl_desc *result, acl_report *report);

/* That the attribute `axis` names an axis of the first operand, from the front or from the back. */
bool acl_require_axis(const acl_node *node, acl_report *report);
/* That axis, counted from the front. */
int acl_node_axis(const acl_node *node);

/* Of two numbers that are not negative; INT64_MAX if it is more. */
int64_t acl_capped_product(int64_t a, int64_t b);

/* Makes a copy of `value`, a structure, the node's `params`. */
#define ACL_SET_PARAMS(node, value)                                                                \
    ((node)->params = acl_duplicate((node)->arena, &(value), 1, sizeof(value)))

/* An acl_op.infer, for a result that is described as the first operand is. */
bool acl_infer_same(acl_node *node, acl_report *report);

/* For reference code: an element of an operand, or `absent` if the node has no such operand. */
double acl_load_operand(const acl_node *node, const acl_data *data, size_t operand, int64_t index,
                        double absent);

/* An acl_op.reads_per_result, for a result element that may read all of the first operand. */
double acl_reads_whole_operand(const acl_node *node);

/* Stock functions for acl_op.permute. This is for an operator that treats all elements alike. */
bool acl_permute_any(acl_node *node, const int *perm, int rank);
/* For one that works along `axis`, and treats the other axes alike. */
bool acl_permute_axis(acl_node *node, const int *perm, int rank);
/* For one with `layout`: it follows from channels-first to channels-last, and back. */
bool acl_permute_spatial(acl_node *node, const int *perm, int rank);

#endif
