/* Reads a formula, and adds its nodes on the way. Formulas are our own text and never a file's, so
 * a mistake in one is an assertion's to find. */

#include "formats/onnx/formula.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/element.h"
#include "ops/registry.h"

/* The functions that any formula may call. */
static const char *const prelude[] = {
    "rank(x) = size(shape(x))",
    "product(v) = reduce_prod(v, keep_dims: 0)",
    /* In a computed shape, 0 is an extent like any other. */
    "view(x, extents) = reshape(x, extents, allow_zero: 1)",
    "flat(x) = reshape(x, [-1])",
    "scalar(x) = reshape(x, [])",
    "i64(x) = cast(x, to: 'i64')",
    "f32(x) = cast(x, to: 'f32')",
    "f64(x) = cast(x, to: 'f64')",
    /* As f32, unless it is f64. */
    "wide(x) = cast(x, x, widen: 1)",
    "zeros(extents, like) = expand(cast(0, like), extents)",
    "iota(n) = range(0, limit: n)",
    /* Counted from the front. One that x lacks is an error. */
    "axis_of(x, axis) = iota(rank(x))[axis]",
    "shape_with(x, axis, extent) = where(iota(rank(x)) == axis_of(x, axis), extent, shape(x))",
    "cut(x, axis, start, end) = slice(x, start, ends: end, axes: axis)",
    "flip(x, axis) = slice(x, -1, ends: -9223372036854775807, axes: axis, steps: -1)",
    /* The same integers, but one that is not from 0 to limit - 1 is an error. */
    "below(x, limit) = gather(iota(limit), x, negative_indices: 0)",
    "strides_of(extents) = cumprod(extents, 0, exclusive: 1, reverse: 1)",
    /* The coordinates of every element of a tensor, as [elements, rank]. */
    ("points(extents) = "
     "unsqueeze(iota(product(extents)), 1) / max(strides_of(extents), 1) % max(extents, 1)"),
    NULL,
};

/* The value of an expression. An input that is absent has neither an item nor a word. */
typedef struct term {
    acl_onnx_item *item;
    const char *word;
    bool is_number; /* a scalar that may take another type */
} term;

typedef struct parser {
    acl_onnx_call *call;
    const char *at;
    acl_map *variables; /* the call's, or a function's own */
} parser;

/* ---- Terms ----------------------------------------------------------------------------------- */

static term integer(acl_onnx_call *call, int64_t number)
{
    return (term){acl_onnx_integer(call, number, 0), .is_number = true};
}

static term real(acl_onnx_call *call, double number)
{
    const float narrow = (float)number;
    const void *data = acl_duplicate(call->reader->arena, &narrow, 1, sizeof narrow);
    return (term){acl_onnx_constant(call, (acl_desc){ACL_F32}, data), .is_number = true};
}

static term vector(acl_onnx_call *call, acl_ints numbers)
{
    int64_t *copy = ACL_NEW_ARRAY(call->reader->arena, int64_t, numbers.count + 1);
    for (size_t i = 0; i < numbers.count; i++)
        copy[i] = numbers.items[i];
    return (term){acl_onnx_constant(call, (acl_desc){ACL_I64, 1, {(int64_t)numbers.count}}, copy)};
}

static bool is_integer(term x)
{
    return x.is_number && x.item->desc.type == ACL_I64;
}

static int64_t integer_of(term x)
{
    return *(const int64_t *)x.item->data;
}

static void assign(acl_onnx_call *call, acl_map *variables, const char *name, term value)
{
    acl_arena *arena = call->reader->arena;
    acl_map_put(arena, variables, name, acl_duplicate(arena, &value, 1, sizeof value));
}

/* ---- Nodes ----------------------------------------------------------------------------------- */

typedef struct argument {
    const char *key; /* or NULL */
    term value;
} argument;

typedef ACL_LIST(argument) argument_list;

/* Whether a number has another operand to take its type from. An integer yields to a float. */
static bool adapts(const acl_op *op, const argument *operands, size_t count, size_t index)
{
    if (!operands[index].value.is_number || op == &acl_op_cast)
        return false;
    for (size_t i = 0; i < count; i++)
        if (i != index && operands[i].value.item && !is_integer(operands[i].value) &&
            acl_op_operand(op, i)->types == acl_op_operand(op, index)->types)
            return true;
    return false;
}

static term add_node(acl_onnx_call *call, const char *name, const argument *arguments, size_t count)
{
    const acl_op *op = acl_op_find(name);
    assert(op);
    size_t operands = 0;
    while (operands < count && !arguments[operands].key && acl_op_operand(op, operands))
        operands++;

    acl_onnx_begin(call, name);
    for (size_t i = 0; i < operands; i++) {
        const term x = arguments[i].value;
        /* Each use of a number is a constant of its own, as their types may differ. */
        acl_onnx_add_operand(call, x.is_number ? acl_onnx_constant(call, x.item->desc, x.item->data)
                                               : x.item);
        call->node->inputs.items[i].adapts = adapts(op, arguments, operands, i);
    }
    for (size_t i = operands; i < count; i++) {
        const char *key = arguments[i].key ? arguments[i].key : op->attributes[0].name;
        if (arguments[i].value.word)
            acl_onnx_set_word(call, key, key, arguments[i].value.word);
        else
            acl_onnx_set_from(call, key, arguments[i].value.item);
    }
    return (term){acl_onnx_end_step(call)};
}

#define NODE(call, name, ...)                                                                      \
    add_node(call, name, (const argument[]){__VA_ARGS__},                                          \
             ACL_COUNT(((const argument[]){__VA_ARGS__})))

static term as_vector(acl_onnx_call *call, term x)
{
    if (is_integer(x))
        return (term){acl_onnx_integer(call, integer_of(x), 1)};
    const acl_node *producer = x.item->value ? x.item->value->producer : NULL;
    if (producer && (producer->op == &acl_op_shape || producer->op == &acl_op_range))
        return x;
    return NODE(call, "reshape", {.value = x}, {.value = integer(call, -1)});
}

static term list_of(acl_onnx_call *call, argument_list parts)
{
    acl_arena *arena = call->reader->arena;
    int64_t *numbers = ACL_NEW_ARRAY(arena, int64_t, parts.count + 1);
    size_t known = 0;
    for (; known < parts.count && is_integer(parts.items[known].value); known++)
        numbers[known] = integer_of(parts.items[known].value);
    if (known == parts.count)
        return vector(call, (acl_ints){numbers, known});

    for (size_t i = 0; i < parts.count; i++)
        parts.items[i].value = as_vector(call, parts.items[i].value);
    if (parts.count == 1)
        return parts.items[0].value;
    ACL_PUSH(arena, parts, (argument){"axis", integer(call, 0)});
    return add_node(call, "concat", parts.items, parts.count);
}

/* ---- Tokens ---------------------------------------------------------------------------------- */

static bool is_next(parser *self, const char *token)
{
    self->at += strspn(self->at, " ");
    return strncmp(self->at, token, strlen(token)) == 0;
}

static bool accept(parser *self, const char *token)
{
    const bool found = is_next(self, token);
    self->at += found ? strlen(token) : 0;
    return found;
}

static void expect(parser *self, const char *token)
{
    const bool found = accept(self, token);
    assert(found);
    (void)found;
}

/* A name or a number, which may be empty. */
static const char *read_token(parser *self)
{
    self->at += strspn(self->at, " ");
    const size_t length = strspn(self->at, "abcdefghijklmnopqrstuvwxyz_0123456789."
                                           "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    self->at += length;
    return acl_copy_string(self->call->reader->arena, self->at - length, length);
}

/* The next name, if `sign` follows it; or else NULL, and nothing is read. */
static const char *read_name_before(parser *self, const char *sign)
{
    parser ahead = *self;
    const char *name = read_token(&ahead);
    if (!*name || !accept(&ahead, sign))
        return NULL;
    *self = ahead;
    return name;
}

/* ---- Expressions ----------------------------------------------------------------------------- */

static term read_expression(parser *self, int least_precedence);
static term read_statements(parser *self);

static argument_list read_arguments(parser *self, const char *end)
{
    argument_list arguments = {0};
    while (!accept(self, end)) {
        if (arguments.count > 0)
            expect(self, ",");
        const char *key = read_name_before(self, ":");
        const term value = read_expression(self, 0);
        ACL_PUSH(self->call->reader->arena, arguments, (argument){key, value});
    }
    return arguments;
}

/* What follows the name and its bracket; or NULL. */
static const char *find_function(const char *const *functions, const char *name)
{
    const size_t length = strlen(name);
    for (; functions && *functions; functions++)
        if (strncmp(*functions, name, length) == 0 && (*functions)[length] == '(')
            return *functions + length + 1;
    return NULL;
}

static term read_call(parser *self, const char *name)
{
    const argument_list arguments = read_arguments(self, ")");
    const char *own = find_function(self->call->functions, name);
    acl_map parameters = {0};
    parser body = {self->call, own ? own : find_function(prelude, name), &parameters};
    if (!body.at)
        return add_node(self->call, name, arguments.items, arguments.count);
    for (size_t i = 0; i < arguments.count; i++) {
        assign(self->call, &parameters, read_token(&body), arguments.items[i].value);
        expect(&body, i + 1 < arguments.count ? "," : ") =");
    }
    return read_statements(&body);
}

static term read_primary(parser *self)
{
    acl_onnx_call *call = self->call;
    if (accept(self, "["))
        return list_of(call, read_arguments(self, "]"));
    if (accept(self, "_"))
        return (term){0};
    if (accept(self, "(")) {
        const term inner = read_expression(self, 0);
        expect(self, ")");
        return inner;
    }
    if (accept(self, "'")) {
        const term word = {.word = read_token(self)};
        expect(self, "'");
        return word;
    }
    const char *token = read_token(self);
    int64_t whole;
    double number;
    if (acl_parse_int(token, &whole))
        return integer(call, whole);
    if ((*token == '.' || (*token >= '0' && *token <= '9')) && acl_parse_float(token, &number))
        return real(call, number);
    if (accept(self, "("))
        return read_call(self, token);
    const term *variable = acl_map_get(self->variables, token);
    if (!variable)
        variable = acl_map_get(&call->variables, token);
    assert(variable);
    return *variable;
}

static term read_subscript(parser *self, term x)
{
    acl_onnx_call *call = self->call;
    const term start = is_next(self, ":") ? integer(call, 0) : read_expression(self, 0);
    if (accept(self, "]"))
        return NODE(call, "gather", {.value = x}, {.value = start});
    expect(self, ":");
    const term end = is_next(self, "]") ? integer(call, INT64_MAX) : read_expression(self, 0);
    expect(self, "]");
    return NODE(call, "slice", {.value = x}, {"starts", start}, {"ends", end});
}

static term read_unary(parser *self)
{
    acl_onnx_call *call = self->call;
    if (!accept(self, "-")) {
        term x = read_primary(self);
        while (accept(self, "["))
            x = read_subscript(self, x);
        return x;
    }
    const term x = read_unary(self);
    if (!x.is_number || (is_integer(x) && integer_of(x) == INT64_MIN))
        return NODE(call, "neg", {.value = x});
    return is_integer(x) ? integer(call, -integer_of(x))
                         : real(call, -*(const float *)x.item->data);
}

static term read_expression(parser *self, int least_precedence)
{
    /* A sign comes before those that it starts with. */
    static const struct {
        const char *sign, *op;
        int precedence;
    } infixes[] = {
        {"*", "mul", 5},          {"/", "div", 5},         {"%", "mod", 5},
        {"+", "add", 4},          {"-", "sub", 4},         {"<<", "shift_left", 3},
        {">>", "shift_right", 3}, {"<=", "less_equal", 2}, {">=", "greater_equal", 2},
        {"<", "less", 2},         {">", "greater", 2},     {"==", "equal", 2},
        {"!=", "not_equal", 2},   {"&", "and", 1},         {"|", "or", 0},
    };
    term left = read_unary(self);
    for (;;) {
        size_t i = 0;
        while (i < ACL_COUNT(infixes) && !is_next(self, infixes[i].sign))
            i++;
        if (i == ACL_COUNT(infixes) || infixes[i].precedence < least_precedence)
            return left;
        expect(self, infixes[i].sign);
        const term right = read_expression(self, infixes[i].precedence + 1);
        left = NODE(self->call, infixes[i].op, {.value = left}, {.value = right});
    }
}

static term read_statements(parser *self)
{
    term value;
    do {
        const char *name = read_name_before(self, "= ");
        value = read_expression(self, 0);
        if (name)
            assign(self->call, self->variables, name, value);
    } while (accept(self, ";"));
    assert(!*self->at);
    return value;
}

static acl_onnx_item *compute_into(acl_onnx_call *call, acl_map *variables, const char *formula)
{
    acl_node *waiting = call->node;
    acl_onnx_name(call);
    const term value = read_statements(&(parser){call, formula, variables});
    call->node = waiting;
    return value.item;
}

acl_onnx_item *acl_onnx_compute(acl_onnx_call *call, const char *formula)
{
    return call->refused ? NULL : compute_into(call, &call->variables, formula);
}

/* The formula, with what each of the variables stands for. */
static const char *sharing_key(acl_onnx_call *call, const char *names, const char *formula)
{
    acl_arena *arena = call->reader->arena;
    parser self = {call, names, &call->variables};
    const char *key = "";
    do {
        const term x = read_primary(&self);
        key = x.is_number
                  ? acl_format(arena, "%s%a ", key, acl_load(&x.item->desc, x.item->data, 0))
                  : acl_format(arena, "%s%p ", key, (void *)x.item);
    } while (accept(&self, ","));
    return acl_format(arena, "%s%s", key, formula);
}

/* A call that was refused has taken its nodes back. */
static bool are_whole(const acl_map *variables)
{
    for (size_t i = 0; i < variables->capacity; i++) {
        const term *x = variables->entries[i].value;
        if (x && x->item && x->item->value && x->item->value->broken)
            return false;
    }
    return true;
}

void acl_onnx_share(acl_onnx_call *call, const char *key, const char *formula)
{
    if (call->refused)
        return;
    key = sharing_key(call, key, formula);
    acl_map *variables = acl_map_get(&call->scope->shared, key);
    if (!variables || !are_whole(variables)) {
        variables = ACL_NEW(call->reader->arena, acl_map);
        compute_into(call, variables, formula);
        acl_map_put(call->reader->arena, &call->scope->shared, key, variables);
    }
    for (size_t i = 0; i < variables->capacity; i++) {
        const term *x = variables->entries[i].value;
        if (x && x->item)
            x->item->is_step = false; /* so that no call renames it */
        if (x)
            assign(call, &call->variables, variables->entries[i].key, *x);
    }
}

void acl_onnx_result(acl_onnx_call *call, size_t output, const char *formula)
{
    if (acl_onnx_is_needed(call, output))
        acl_onnx_give_step(call, output, acl_onnx_compute(call, formula));
}

/* ---- Variables ------------------------------------------------------------------------------- */

void acl_onnx_let(acl_onnx_call *call, const char *name, acl_onnx_item *item)
{
    assign(call, &call->variables, name, (term){item});
}

void acl_onnx_let_int(acl_onnx_call *call, const char *name, int64_t number)
{
    assign(call, &call->variables, name, integer(call, number));
}

void acl_onnx_let_ints(acl_onnx_call *call, const char *name, acl_ints numbers)
{
    assign(call, &call->variables, name, vector(call, numbers));
}

acl_onnx_item *acl_onnx_variable(const acl_onnx_call *call, const char *name)
{
    const term *variable = acl_map_get(&call->variables, name);
    return variable ? variable->item : NULL;
}

bool acl_onnx_has(const acl_onnx_call *call, const char *name)
{
    const term *variable = acl_map_get(&call->variables, name);
    return variable && (variable->item || variable->word);
}

static term take_like(acl_onnx_call *call, const char *name, term fallback)
{
    if (!acl_onnx_take(call, name))
        return fallback;
    if (fallback.word)
        return (term){.word = acl_onnx_take_word(call, name, fallback.word)};
    if (!fallback.is_number)
        return vector(call, acl_onnx_take_ints(call, name));
    return is_integer(fallback) ? integer(call, acl_onnx_take_int(call, name, 0))
                                : real(call, acl_onnx_take_float(call, name, 0));
}

void acl_onnx_bind(acl_onnx_call *call, const char *signature)
{
    parser self = {call, signature, &call->variables};
    size_t inputs = 0;
    do {
        const char *name = read_token(&self);
        if (accept(&self, ":")) {
            assign(call, self.variables, name, take_like(call, name, read_unary(&self)));
            continue;
        }
        acl_onnx_item *input = acl_onnx_take_input(call, inputs++);
        if (!accept(&self, "?") && !input)
            acl_onnx_refuse(call, "it lacks input %zu, '%s'", inputs, name);
        acl_onnx_let(call, name, input);
    } while (accept(&self, ","));
    assert(!*self.at);
}

int64_t acl_onnx_bind_count(acl_onnx_call *call, const char *name, int64_t least, int64_t fallback)
{
    int64_t number = acl_onnx_take_int(call, name, fallback);
    if (number < least || number > INT32_MAX) {
        acl_onnx_refuse(call, "'%s' must be an integer from %" PRId64 " to %" PRId32, name, least,
                        INT32_MAX);
        number = least;
    }
    acl_onnx_let_int(call, name, number);
    return number;
}

int acl_onnx_bind_choice(acl_onnx_call *call, const char *name, const char *const *words)
{
    const char *word = acl_onnx_take_word(call, name, words[0]);
    assign(call, &call->variables, name, (term){.word = word});
    for (int i = 0; words[i]; i++)
        if (strcmp(words[i], word) == 0)
            return i;
    acl_onnx_refuse(call, "'%s' is '%s', and the engine has only %s", name, word,
                    acl_phrase_choices(words).text);
    return 0;
}

void acl_onnx_bind_type(acl_onnx_call *call, const char *name, acl_type fallback)
{
    const acl_type type = acl_onnx_take_type_or(call, name, fallback);
    assign(call, &call->variables, name, (term){.word = acl_type_name(type)});
}
