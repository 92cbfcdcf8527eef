/* Rules that recognise an activation in the arithmetic that exporters spell it out with. Each is
 * x times a gate of x, times a number, multiplied in any order. */

#include "passes/rewrite/match.h"

enum { TERMS = 4, DEEPEST = 6 };

/* An operand of a node. */
typedef struct operand {
    const acl_node *node;
    size_t index;
} operand;

typedef struct product {
    double number;
    operand factors[2];
    size_t count; /* which may be more than are kept */
} product;

/* In x, up to its cube. */
typedef struct polynomial {
    double terms[TERMS];
} polynomial;

static const polynomial no_polynomial = {{NAN, NAN, NAN, NAN}};

static void gather_factors(const acl_editor *editor, const acl_node *node, int depth,
                           product *found)
{
    const int scaled = acl_scaled_operand(node, &found->number);
    for (size_t side = 0; side < 2; side++) {
        if (scaled >= 0 && side != (size_t)scaled)
            continue;
        const acl_node *inner = acl_editor_sole_source(editor, node, side);
        double unused = 1;
        if (depth < DEEPEST &&
            (acl_is_plain(inner, &acl_op_mul) || acl_scaled_operand(inner, &unused) >= 0))
            gather_factors(editor, inner, depth + 1, found);
        else if (found->count++ < ACL_COUNT(found->factors))
            found->factors[found->count - 1] = (operand){node, side};
    }
}

static polynomial times(polynomial a, polynomial b)
{
    polynomial result = {0};
    for (int i = 0; i < TERMS; i++) {
        for (int k = 0; k < TERMS; k++) {
            if (i + k < TERMS)
                result.terms[i + k] += a.terms[i] * b.terms[k];
            else if (a.terms[i] * b.terms[k] != 0)
                return no_polynomial;
        }
    }
    return result;
}

static polynomial polynomial_of(operand at, const acl_value *x, int depth);

/* What a node makes, before its activation. */
static polynomial arithmetic_of(const acl_node *node, const acl_value *x, int depth)
{
    const acl_op *op = node->op;
    if (op != &acl_op_add && op != &acl_op_mul && op != &acl_op_div && op != &acl_op_pow)
        return no_polynomial;
    polynomial sides[2];
    for (size_t side = 0; side < 2; side++) {
        const double number = acl_scalar_of(node, side);
        sides[side] = isnan(number) ? polynomial_of((operand){node, side}, x, depth + 1)
                                    : (polynomial){{number}};
    }
    if (op == &acl_op_add) {
        for (int i = 0; i < TERMS; i++)
            sides[0].terms[i] += sides[1].terms[i];
        return sides[0];
    }
    const double number = acl_scalar_of(node, 1);
    if (op == &acl_op_div)
        return isnormal(number) ? times(sides[0], (polynomial){{1 / number}}) : no_polynomial;
    if (op == &acl_op_mul)
        return times(sides[0], sides[1]);
    const polynomial square = times(sides[0], sides[0]);
    return number == 2 ? square : number == 3 ? times(square, sides[0]) : no_polynomial;
}

static polynomial polynomial_of(operand at, const acl_value *x, int depth)
{
    if (acl_node_value(at.node, at.index) == x)
        return (polynomial){{0, 1}};
    const acl_node *source = acl_editor_source(at.node, at.index);
    return source && depth < DEEPEST && acl_is_plain(source, source->op)
               ? arithmetic_of(source, x, depth)
               : no_polynomial;
}

static bool same_polynomial(polynomial found, polynomial wanted)
{
    for (int i = 0; i < TERMS; i++)
        if (!acl_is_close(found.terms[i], wanted.terms[i]))
            return false;
    return true;
}

/* The activation that gives an operand, as a node or as the end of one, and what it is applied to.
 */
static acl_activation activation_of(operand at, const acl_value *x, polynomial *argument)
{
    const acl_node *source = acl_editor_source(at.node, at.index);
    acl_activation activation = acl_activation_of(ACL_ACTIVATION_NONE);
    *argument = no_polynomial;
    if (source && acl_node_is_activation(source, &activation)) {
        *argument = polynomial_of((operand){source, 0}, x, 0);
    } else if (source && acl_op_attribute(source->op, "activation") >= 0) {
        activation = acl_node_activation(source);
        *argument = arithmetic_of(source, x, 0);
    }
    return activation;
}

/* Which activation x * gate * number is, if any. */
typedef acl_activation_kind gate_test(operand gate, const acl_value *x, double number);

static acl_activation_kind test_swishes(operand gate, const acl_value *x, double number)
{
    polynomial argument;
    const acl_activation activation = activation_of(gate, x, &argument);
    if (acl_activation_is_clamp(activation) && activation.alpha == 0 && activation.beta == 6 &&
        same_polynomial(argument, (polynomial){{3, 1}}) && acl_is_close(number, 1.0 / 6))
        return ACL_ACTIVATION_HARD_SWISH;
    if (number != 1 || !same_polynomial(argument, (polynomial){{0, 1}}))
        return ACL_ACTIVATION_NONE;
    if (activation.kind == ACL_ACTIVATION_HARD_SIGMOID && acl_is_close(activation.alpha, 1.0 / 6) &&
        acl_is_close(activation.beta, 0.5))
        return ACL_ACTIVATION_HARD_SWISH;
    return activation.kind == ACL_ACTIVATION_SIGMOID ? ACL_ACTIVATION_SILU : ACL_ACTIVATION_NONE;
}

static acl_activation_kind test_gelus(operand gate, const acl_value *x, double number)
{
    const acl_node *sum = acl_source_of(gate.node, gate.index, &acl_op_add);
    const int side = acl_beside(sum, 1);
    if (side < 0 || !acl_is_close(number, 0.5))
        return ACL_ACTIVATION_NONE;
    const acl_node *erf = acl_source_of(sum, (size_t)side, &acl_op_erf);
    if (erf &&
        same_polynomial(polynomial_of((operand){erf, 0}, x, 0), (polynomial){{0, M_SQRT1_2}}))
        return ACL_ACTIVATION_GELU;
    const double slope = M_2_SQRTPI * M_SQRT1_2;
    polynomial argument;
    const bool by_tanh =
        activation_of((operand){sum, (size_t)side}, x, &argument).kind == ACL_ACTIVATION_TANH &&
        same_polynomial(argument, (polynomial){{0, slope, 0, slope * 0.044715}});
    return by_tanh ? ACL_ACTIVATION_GELU_TANH : ACL_ACTIVATION_NONE;
}

static bool recognise(acl_editor *editor, acl_node *node, gate_test *test)
{
    double unused = 1;
    if (!acl_is_plain(node, &acl_op_mul) && acl_scaled_operand(node, &unused) < 0)
        return false;
    product found = {.number = 1};
    gather_factors(editor, node, 0, &found);
    for (size_t side = 0; side < 2 && found.count == 2; side++) {
        acl_value *x = acl_node_value(found.factors[side].node, found.factors[side].index);
        const acl_activation_kind kind = test(found.factors[1 - side], x, found.number);
        if (kind == ACL_ACTIVATION_NONE)
            continue;
        const bool by_tanh = kind == ACL_ACTIVATION_GELU_TANH;
        const acl_op *op = by_tanh ? &acl_op_gelu : acl_op_find(acl_activation_words[kind]);
        acl_node *whole = acl_editor_collapse(editor, node, op, &x, 1);
        if (by_tanh)
            acl_node_set_word(whole, "approximate", "tanh");
        acl_editor_check(editor, whole);
        return true;
    }
    return false;
}

/* x * sigmoid(x); x * hard_sigmoid(x) with PyTorch's slope; and x * relu6(x + 3) / 6. */
bool acl_recognise_gate(acl_editor *editor, acl_node *node)
{
    return recognise(editor, node, test_swishes);
}

/* x * (1 + erf(x / sqrt(2))) / 2, or the same with the cubic in tanh. */
bool acl_recognise_gelu(acl_editor *editor, acl_node *node)
{
    return recognise(editor, node, test_gelus);
}
