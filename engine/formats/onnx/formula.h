/* Formulas: ONNX operators that are written as a few of ours, in a small language.
 *
 *     wanted = depth + 1; y = where(x < wanted, reshape(x, [shape(x)[0], -1]), 0)
 *
 * The importer knows no ranks, extents or types, so a formula computes nothing. It only adds nodes,
 * and validation evaluates those that follow from shapes and constants.
 *
 *   op(a, b, key: c)   One of our operators. An argument after its operands is its first attribute.
 *                      An optional input that is absent is skipped, as an operand or an attribute.
 *   name(a, b)         A function: see `prelude` in formula.c.
 *   * / %   + -   << >>   < <= > >= == !=   &   |      From the tightest to the loosest.
 *   x[i]  x[i:j]       `gather` and `slice`, on the first axis.
 *   [a, b]             A vector of i64: the numbers of the scalars and vectors that it lists.
 *   _                  An operand that is skipped.
 *   2  0.5  'word'     A number takes the type of the other operand, or else is i64 or f32.
 *
 * Variables last as long as the call. Once that is refused, formulas do nothing and give NULL. */

#ifndef ACL_FORMATS_ONNX_FORMULA_H
#define ACL_FORMATS_ONNX_FORMULA_H

#include "formats/onnx/reader.h"

/* Takes the node's inputs and attributes as variables: "x, bias?, axis: -1, mode: 'sum'". The
 * inputs come in order, and `?` marks an optional one. An attribute has its default's kind. */
void acl_onnx_bind(acl_onnx_call *call, const char *signature);
/* Takes an attribute that is from `least` to 2^31 - 1. A fallback below that makes it required. */
int64_t acl_onnx_bind_count(acl_onnx_call *call, const char *name, int64_t least, int64_t fallback);
/* Takes an attribute that is one of `words`, by default the first. Gives its index. */
int acl_onnx_bind_choice(acl_onnx_call *call, const char *name, const char *const *words);
/* Takes an attribute that names a type, as our word for it. */
void acl_onnx_bind_type(acl_onnx_call *call, const char *name, acl_type fallback);

void acl_onnx_let(acl_onnx_call *call, const char *name, acl_onnx_item *item);
void acl_onnx_let_int(acl_onnx_call *call, const char *name, int64_t number);
void acl_onnx_let_ints(acl_onnx_call *call, const char *name, acl_ints numbers);
/* NULL for an input that is absent. */
acl_onnx_item *acl_onnx_variable(const acl_onnx_call *call, const char *name);
/* Whether a variable is there, and is no input that is absent. */
bool acl_onnx_has(const acl_onnx_call *call, const char *name);

/* Gives the value of the last statement. */
acl_onnx_item *acl_onnx_compute(acl_onnx_call *call, const char *formula);
/* Sets the variables that a formula assigns. Calls of one graph share its nodes if the variables
 * that `key` lists, as in "x, y", are the same for them. */
void acl_onnx_share(acl_onnx_call *call, const char *key, const char *formula);
/* Makes a formula's value an output, if anything reads it. */
void acl_onnx_result(acl_onnx_call *call, size_t output, const char *formula);

/* operators/control.c: the formulas between these two are the body of a counted loop. There `index`
 * counts from 0, and the variable `carried` starts as the iteration before left it. Afterwards each
 * of `stacked` holds the values of all iterations, on a new first axis. */
typedef struct acl_onnx_repetition acl_onnx_repetition;
acl_onnx_repetition *acl_onnx_repeat(acl_onnx_call *call, const char *count, const char *carried);
void acl_onnx_end_repeat(acl_onnx_repetition *repetition, const char *const *stacked, size_t count);

#endif
