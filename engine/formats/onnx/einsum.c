/* Einsum, as batched matmuls between transposes. A term is a string with a letter for each axis. */

#include <string.h>

#include "formats/onnx/table.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* These name axes of extent 1, which stand in for those that a matrix product lacks. */
#define NO_ROWS '0'
#define NO_COLUMNS '1'
#define NO_DEPTH '2'

typedef struct term {
    char axes[sizeof LETTERS + 3];
} term;

typedef struct factor {
    acl_onnx_item *item;
    term term;
} factor;

static bool has(const term *self, char letter)
{
    return strchr(self->axes, letter) != NULL;
}

static void include(term *self, char letter)
{
    if (!has(self, letter))
        self->axes[strlen(self->axes)] = letter;
}

static term joined(term first, const term *second)
{
    for (const char *letter = second->axes; *letter; letter++)
        include(&first, *letter);
    return first;
}

/* Applies `op` to the axes of `from` that `other` lacks, if there are any. */
static void apply_to_extra(acl_onnx_call *call, factor *x, const char *op, const term *from,
                           const term *other)
{
    int64_t *axes = ACL_NEW_ARRAY(call->reader->arena, int64_t, sizeof from->axes);
    size_t count = 0;
    for (int64_t i = 0; from->axes[i]; i++)
        if (!has(other, from->axes[i]))
            axes[count++] = i;
    if (count == 0)
        return;
    acl_onnx_begin_on(call, op, x->item);
    acl_import_ints(call->node, "axes", (acl_ints){axes, count});
    if (strcmp(op, "reduce_sum") == 0)
        acl_import_int(call->node, "keep_dims", false);
    x->item = acl_onnx_end_step(call);
}

/* Drops the axes that are not wanted, by `op`. */
static void drop(acl_onnx_call *call, factor *x, const char *op, const term *wanted)
{
    apply_to_extra(call, x, op, &x->term, wanted);
    term kept = {0};
    for (const char *letter = x->term.axes; *letter; letter++)
        if (has(wanted, *letter))
            include(&kept, *letter);
    x->term = kept;
}

/* Sums, transposes and adds axes of extent 1, until the axes are those wanted. */
static acl_onnx_item *arranged(acl_onnx_call *call, factor x, const term *wanted)
{
    drop(call, &x, "reduce_sum", wanted);
    int64_t *perm = ACL_NEW_ARRAY(call->reader->arena, int64_t, sizeof wanted->axes);
    size_t rank = 0;
    for (const char *letter = wanted->axes; *letter; letter++)
        if (has(&x.term, *letter))
            perm[rank++] = strchr(x.term.axes, *letter) - x.term.axes;
    if (rank > 0) { /* even if nothing moves, since it checks the rank */
        acl_onnx_begin_on(call, "transpose", x.item);
        acl_import_ints(call->node, "perm", (acl_ints){perm, rank});
        x.item = acl_onnx_end_step(call);
    }
    apply_to_extra(call, &x, "unsqueeze", wanted, &x.term);
    return x.item;
}

/* `needed` holds the letters of the result and of the factors still to come. */
static factor multiplied(acl_onnx_call *call, factor a, factor b, const term *needed)
{
    term all = joined(a.term, &b.term), outer = {0};
    char rows = NO_ROWS, columns = NO_COLUMNS, depth = NO_DEPTH;
    for (const char *letter = all.axes; *letter; letter++) {
        if (!has(&b.term, *letter))
            rows = *letter;
        else if (!has(&a.term, *letter))
            columns = *letter;
        else if (!has(needed, *letter))
            depth = *letter;
    }
    for (const char *letter = all.axes; *letter; letter++)
        if (*letter != rows && *letter != columns && *letter != depth)
            include(&outer, *letter);

    term left = joined(outer, &(term){{rows, depth}});
    term right = joined(outer, &(term){{depth, columns}});
    acl_onnx_item *first = arranged(call, a, &left), *second = arranged(call, b, &right);
    factor product = {acl_onnx_step(call, "matmul", first, second),
                      joined(outer, &(term){{rows, columns}})};
    drop(call, &product, "squeeze", &all);
    drop(call, &product, "reduce_sum", needed);
    return product;
}

/* It stops at what is no letter, or is one that the term has already. */
static term read_term(const char **text)
{
    term result = {0};
    for (; **text == ' ' || (strchr(LETTERS, **text) && !has(&result, **text)); ++*text)
        if (**text != ' ')
            include(&result, **text);
    return result;
}

/* Without an arrow, the result has the letters that stand once, in alphabetical order. */
static term implied_result(const char *equation)
{
    term result = {0};
    for (const char *letter = LETTERS; *letter; letter++)
        if (strchr(equation, *letter) && strchr(equation, *letter) == strrchr(equation, *letter))
            include(&result, *letter);
    return result;
}

void acl_onnx_einsum(acl_onnx_call *call)
{
    const char *equation = acl_onnx_take_word(call, "equation", ""), *rest = equation;
    size_t count = call->source->inputs.count;
    factor *factors = ACL_NEW_ARRAY(call->reader->arena, factor, count + 1);
    term all = {0};
    bool understood = count > 0;
    for (size_t i = 0; i < count; i++) {
        factors[i] = (factor){acl_onnx_take_input(call, i), read_term(&rest)};
        all = joined(all, &factors[i].term);
        if (i + 1 < count && *rest == ',')
            rest++;
        else if (i + 1 < count)
            understood = false;
    }
    term result = implied_result(equation);
    if (strncmp(rest, "->", 2) == 0) {
        rest += 2;
        result = read_term(&rest);
    }
    if (!understood || *rest || strspn(result.axes, all.axes) < strlen(result.axes)) {
        acl_onnx_refuse(call,
                        "the equation '%s' must give each axis of each input a letter of its own, "
                        "with no '...', and use only those in the result",
                        equation);
        return;
    }

    term *needed = ACL_NEW_ARRAY(call->reader->arena, term, count);
    needed[count - 1] = result;
    for (size_t i = count - 1; i > 0; i--)
        needed[i - 1] = joined(needed[i], &factors[i].term);
    factor product = factors[0];
    for (size_t i = 1; i < count; i++)
        product = multiplied(call, product, factors[i], &needed[i]);
    acl_onnx_give(call, 0, arranged(call, product, &result));
}
