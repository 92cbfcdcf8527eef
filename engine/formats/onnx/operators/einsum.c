/* Einsum, as batched matmuls between transposes. A term is a string with a letter for each axis.
 * The axes of an ellipsis, whose number is not known here, are moved to the front, where they
 * broadcast as a matmul's batch. So all other axes are counted from the end. */

#include <string.h>

#include "formats/onnx/table.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* These name axes of extent 1, which stand in for those that a matrix product lacks. */
#define NO_ROWS '0'
#define NO_COLUMNS '1'
#define NO_DEPTH '2'
#define ELLIPSIS '.'

typedef struct term {
    char axes[sizeof LETTERS + 4];
} term;

typedef struct factor {
    acl_onnx_item *item;
    term term;
    bool has_batch; /* the axes of an ellipsis, before those of the term */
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
            axes[count++] = i - (int64_t)strlen(from->axes);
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

static void permute(acl_onnx_call *call, factor *x, acl_ints perm)
{
    bool moves = false;
    for (size_t i = 0; i < perm.count; i++)
        moves |= perm.items[i] != (int64_t)i;
    acl_onnx_let(call, "x", x->item);
    acl_onnx_let_ints(call, "perm", perm);
    if (moves)
        x->item = acl_onnx_compute(call, x->has_batch ? "batch = rank(x) - size(perm);"
                                                        "transpose(x, [iota(batch), perm + batch])"
                                                      : "transpose(x, perm)");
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
    permute(call, &x, (acl_ints){perm, rank});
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
                      joined(outer, &(term){{rows, columns}}), a.has_batch || b.has_batch};
    drop(call, &product, "squeeze", &all);
    drop(call, &product, "reduce_sum", needed);
    return product;
}

/* Takes the diagonal of two axes, which then is the last. */
static void take_diagonal(acl_onnx_call *call, factor *x, size_t first, size_t second)
{
    int64_t perm[ACL_MAX_RANK];
    size_t count = 0;
    term rest = {0};
    for (size_t i = 0; x->term.axes[i]; i++) {
        if (i != first && i != second) {
            rest.axes[count] = x->term.axes[i];
            perm[count++] = (int64_t)i;
        }
    }
    rest.axes[count] = x->term.axes[first];
    perm[count++] = (int64_t)first;
    perm[count++] = (int64_t)second;
    permute(call, x, (acl_ints){perm, count});
    acl_onnx_let(call, "x", x->item);
    x->item = acl_onnx_compute(call, "others = shape(x)[:-2]; n = shape(x)[-1];"
                                     "x = view(ensure_shape(x, [others, n, n]), [others, n * n]);"
                                     "slice(x, 0, ends: n * n, axes: -1, steps: n + 1)");
    x->term = rest;
}

/* Sets `before` and `after`: how many letters are on each side of the ellipsis. Takes that out. */
static void split_at_ellipsis(acl_onnx_call *call, term *written)
{
    char *dots = strchr(written->axes, ELLIPSIS);
    acl_onnx_let_int(call, "before", dots - written->axes);
    acl_onnx_let_int(call, "after", (int64_t)strlen(dots + 1));
    memmove(dots, dots + 1, strlen(dots));
}

/* Gives a factor its batch in front, and each letter once. */
static void normalise(acl_onnx_call *call, factor *x)
{
    acl_onnx_let(call, "x", x->item);
    if (has(&x->term, ELLIPSIS)) {
        split_at_ellipsis(call, &x->term);
        x->has_batch = true;
        x->item = acl_onnx_compute(
            call, "x = ensure_shape(x, expand(-1, [max(rank(x), before + after)]));"
                  "axes = iota(rank(x)); end = rank(x) - after;"
                  "transpose(x, [axes[before:end], axes[:before], axes[end:]])");
    } else {
        /* Axes that are counted from the end would let further ones pass. */
        acl_onnx_let_int(call, "letters", (int64_t)strlen(x->term.axes));
        x->item = acl_onnx_compute(call, "ensure_shape(x, expand(-1, [letters]))");
    }
    for (size_t i = 0; x->term.axes[i];) {
        const char *again = strchr(x->term.axes + i + 1, x->term.axes[i]);
        if (again)
            take_diagonal(call, x, i, (size_t)(again - x->term.axes));
        else
            i++;
    }
}

/* It stops at what is no letter, at a second ellipsis, and at a letter beyond the greatest rank. */
static term read_term(const char **text)
{
    term result = {0};
    for (size_t count = 0, letters = 0;; ++*text) {
        if (strncmp(*text, "...", 3) == 0 && !has(&result, ELLIPSIS)) {
            result.axes[count++] = ELLIPSIS;
            *text += 2;
        } else if (**text && strchr(LETTERS, **text) && letters++ < ACL_MAX_RANK) {
            result.axes[count++] = **text;
        } else if (**text != ' ') {
            return result;
        }
    }
}

/* Without an arrow, the result has the batch, and the letters that stand once in alphabetical
 * order.
 */
static term implied_result(const char *equation)
{
    term result = {{ELLIPSIS}};
    for (const char *letter = LETTERS; *letter; letter++)
        if (strchr(equation, *letter) && strchr(equation, *letter) == strrchr(equation, *letter))
            include(&result, *letter);
    return result;
}

/* Moves the batch to the result's ellipsis, or sums over it if there is none. */
static acl_onnx_item *finished(acl_onnx_call *call, factor x, term result)
{
    const bool keeps_batch = has(&result, ELLIPSIS);
    if (keeps_batch)
        split_at_ellipsis(call, &result);
    acl_onnx_let(call, "x", arranged(call, x, &result));
    acl_onnx_let_int(call, "letters", (int64_t)strlen(result.axes));
    if (!x.has_batch)
        return acl_onnx_compute(call, "x");
    acl_onnx_compute(call, "axes = iota(rank(x)); batch = rank(x) - letters");
    return acl_onnx_compute(
        call,
        keeps_batch
            ? "transpose(x, [axes[batch:batch + before], axes[:batch], axes[batch + before:]])"
            : "reduce_sum(x, axes[:batch], keep_dims: 0, noop_if_no_axes: 1)");
}

void acl_onnx_einsum(acl_onnx_call *call)
{
    const char *equation = acl_onnx_take_word(call, "equation", ""), *rest = equation;
    size_t count = call->source->inputs.count;
    factor *factors = ACL_NEW_ARRAY(call->reader->arena, factor, count + 1);
    term all = {{ELLIPSIS}};
    bool understood = count > 0;
    for (size_t i = 0; i < count; i++) {
        factors[i] = (factor){acl_onnx_take_input(call, i), read_term(&rest)};
        all = joined(all, &factors[i].term);
        understood &= factors[i].item != NULL;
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
    if (!understood || *rest || strspn(result.axes, all.axes) < strlen(result.axes) ||
        strlen(joined((term){0}, &result).axes) < strlen(result.axes)) {
        acl_onnx_refuse(
            call,
            "the equation '%s' must have a term for each input, of up to %d letters and "
            "one '...', and a result that has only those letters, each once",
            equation, ACL_MAX_RANK);
        return;
    }

    for (size_t i = 0; i < count; i++)
        normalise(call, &factors[i]);
    term *needed = ACL_NEW_ARRAY(call->reader->arena, term, count);
    needed[count - 1] = result;
    for (size_t i = count - 1; i > 0; i--)
        needed[i - 1] = joined(needed[i], &factors[i].term);
    factor product = factors[0];
    for (size_t i = 1; i < count; i++)
        product = multiplied(call, product, factors[i], &needed[i]);
    acl_onnx_give_step(call, 0, finished(call, product, result));
}
