/* TFLite's operators that call other subgraphs: composites, CALL_ONCE, branches and loops. */

#include <inttypes.h>

#include "base/element.h"
#include "formats/tflite/reader.h"
#include "ops/registry.h"

/* ---- Calling a subgraph ---------------------------------------------------------------------- */

/* Its nodes and variables go where the call's do, until the caller says otherwise. */
static bool enter_at(acl_tflite_call *call, int32_t subgraph, size_t inputs, size_t outputs,
                     acl_tflite_scope *scope)
{
    if (call->refused || !acl_tflite_open(call->reader, call->scope, (size_t)subgraph, scope)) {
        call->refused = true;
        return false;
    }
    bool fits = scope->subgraph < call->reader->subgraphs.count && scope->inputs.count == inputs &&
                scope->outputs.count == outputs;
    for (size_t i = 0; fits && i < inputs; i++)
        fits = (uint64_t)acl_flat_int_at(scope->inputs, i) < scope->listed.count;
    for (size_t i = 0; fits && i < call->input_count; i++)
        fits = call->in[i];
    if (!fits)
        acl_tflite_refuse(call, "there is no subgraph %" PRId32 " with its inputs and outputs",
                          subgraph);
    return fits;
}

static bool enter(acl_tflite_call *call, int field, size_t inputs, size_t outputs,
                  acl_tflite_scope *scope)
{
    return enter_at(call, acl_flat_int(call->options, field, 0), inputs, outputs, scope);
}

const char *acl_tflite_reducer(acl_tflite_call *call, int field, bool may_replace)
{
    static const char *const known[] = {"add", "mul", "max", "min", "and", "or"};
    acl_tflite_scope scope;
    if (!enter(call, field, 2, 1, &scope))
        return NULL;
    if (scope.operators.count == 0 && may_replace)
        return "none";
    const acl_tflite_operator only = acl_tflite_operator_at(call->reader, &scope, 0);
    const acl_tflite_row *row = scope.operators.count == 1 ? only.row : NULL;
    const bool is_plain = row && row->build == acl_tflite_plain &&
                          !(row->activation && acl_flat_byte(only.options, row->activation - 1));
    for (size_t i = 0; is_plain && i < ACL_COUNT(known); i++)
        if (acl_same_word(row->op, known[i]))
            return known[i];
    acl_tflite_refuse(call, "its subgraph must be one sum, product, maximum, minimum, AND or OR");
    return NULL;
}

static acl_tflite_tensor **input_slot(const acl_tflite_scope *scope, size_t i)
{
    return &scope->tensors[acl_flat_int_at(scope->inputs, i)];
}

/* NULL, once the call is refused, if nothing sound is in it. */
static acl_tflite_tensor *result_at(acl_tflite_call *call, acl_tflite_scope *scope, int64_t index)
{
    acl_tflite_tensor *result = acl_tflite_tensor_at(call->reader, scope, index);
    call->refused |= !acl_tflite_may_go_on(call->reader) ||
                     !(result->variable || acl_tflite_check_output(call->reader, result));
    return call->refused ? NULL : result;
}

/* Reads a subgraph that was entered, on those inputs. NULL once the call is refused. */
static acl_tflite_tensor **run(acl_tflite_call *call, acl_tflite_scope *scope,
                               acl_tflite_tensor *const *inputs)
{
    for (size_t i = 0; i < scope->inputs.count; i++)
        *input_slot(scope, i) = inputs[i];
    acl_tflite_read_operators(call->reader, scope, NULL);
    acl_tflite_tensor **results =
        ACL_NEW_ARRAY(call->reader->arena, acl_tflite_tensor *, scope->outputs.count + 1);
    for (size_t i = 0; i < scope->outputs.count; i++)
        results[i] = result_at(call, scope, acl_flat_int_at(scope->outputs, i));
    return call->refused ? NULL : results;
}

/* The result may be a variable's handle. */
static void pass_on(acl_tflite_call *call, size_t output, acl_tflite_tensor *result)
{
    if (result->is_resource != call->out[output]->is_resource)
        acl_tflite_refuse(call, "its output %zu is a resource on one side only", output + 1);
    else if (result->is_resource)
        call->out[output]->variable = result->variable;
    else
        acl_tflite_give(call, output, result);
}

/* A named operator, with a subgraph that says what it does. */
acl_tflite_tensor *acl_tflite_composite(acl_tflite_call *call)
{
    enum { DECOMPOSITION = 1 };
    acl_tflite_scope scope;
    if (!enter(call, DECOMPOSITION, call->input_count, call->output_count, &scope))
        return NULL;
    acl_tflite_tensor **results = run(call, &scope, call->in);
    for (size_t i = 0; results && i < call->output_count; i++)
        pass_on(call, i, results[i]);
    return NULL;
}

/* Its subgraph gives variables their first values, and leaves no nodes. */
acl_tflite_tensor *acl_tflite_call_once(acl_tflite_call *call)
{
    acl_tflite_scope scope;
    if (!enter(call, 0, 0, 0, &scope))
        return NULL;
    scope.branch = ACL_NEW(call->reader->arena, acl_branch);
    scope.frame = ACL_NEW(call->reader->arena, acl_tflite_frame);
    scope.initialises = true;
    acl_tflite_read_operators(call->reader, &scope, NULL);
    return NULL;
}

/* ---- Branches and bodies --------------------------------------------------------------------- */

/* A subgraph whose nodes go into a branch of their own. It must not be moved. */
typedef struct block {
    acl_tflite_scope scope;
    acl_tflite_frame frame;
    acl_tflite_call call; /* builds inside it */
} block;

static void begin_block(acl_tflite_call *call, block *self, const char *key, bool is_loop)
{
    acl_tflite_reader *reader = call->reader;
    self->frame = (acl_tflite_frame){call->scope->frame, is_loop};
    self->scope.frame = &self->frame;
    self->scope.caller = call->name;
    self->scope.branch = ACL_NEW(reader->arena, acl_branch);
    self->scope.branch->name = acl_names_take(reader->arena, &reader->names,
                                              acl_format(reader->arena, "%s_%s", call->name, key));
    self->call = *call;
    self->call.scope = &self->scope;
}

static void add_result(block *self, acl_tflite_tensor *result)
{
    acl_tflite_settle(&self->call, result);
    acl_value *value = acl_tflite_value(self->call.reader, result, "constant");
    ACL_PUSH(self->call.reader->arena, self->scope.branch->results, value);
}

/* What a result of an `if` or a `loop` stands for: an output of the call, or else a variable. */
typedef struct destination {
    size_t output;
    acl_tflite_variable *variable;
    acl_desc desc;
    bool is_stacked;
} destination;

typedef ACL_LIST(destination) destinations;

static void set_branch(acl_tflite_tensor *first, const char *key, const block *self)
{
    *acl_node_setting(first->node, key) =
        (acl_setting){.given = true, .branch = self->scope.branch};
}

/* Adds the node. A result that is an output as it stands takes that one's name. */
static acl_tflite_tensor **deliver(acl_tflite_call *call, acl_tflite_tensor *first,
                                   destinations wanted)
{
    acl_arena *arena = call->reader->arena;
    acl_tflite_call named = *call;
    named.out = ACL_NEW_ARRAY(arena, acl_tflite_tensor *, wanted.count);
    for (size_t i = 0; i < wanted.count; i++) {
        const destination *to = &wanted.items[i];
        const bool is_final = !to->variable && !to->is_stacked &&
                              acl_same_encoding(&to->desc, &call->out[to->output]->desc);
        named.out[i] = is_final ? call->out[to->output] : ACL_NEW(arena, acl_tflite_tensor);
    }
    if (named.out[0] != call->out[0]) /* which may yet need the call's name */
        named.name = acl_names_take(arena, &call->reader->names,
                                    acl_format(arena, "%s.%s", call->name, first->node->op->name));
    acl_tflite_tensor **results = acl_tflite_results(&named, first, wanted.count, true);
    for (size_t i = 0; i < wanted.count; i++) {
        const destination *to = &wanted.items[i];
        results[i]->desc = to->desc;
        if (to->variable)
            acl_tflite_assign(call, to->variable, results[i]);
        else if (!to->is_stacked)
            pass_on(call, to->output,
                    acl_tflite_recode(call, results[i], &call->out[to->output]->desc));
    }
    return results;
}

/* ---- IF and STABLEHLO_CASE ------------------------------------------------------------------- */

enum { THEN, ELSE };

/* The outputs that are tensors, and then each variable that either arm assigns. */
static destinations results_of_if(acl_tflite_call *call, const block arms[2],
                                  acl_tflite_tensor **const results[2])
{
    acl_arena *arena = call->reader->arena;
    destinations wanted = {0};
    for (size_t i = 0; i < call->output_count; i++) {
        if (results[THEN][i]->variable != results[ELSE][i]->variable)
            acl_tflite_refuse(call, "its arms give different variables as output %zu", i + 1);
        else if (results[THEN][i]->variable)
            pass_on(call, i, results[THEN][i]);
        else
            ACL_PUSH(arena, wanted, (destination){i, .desc = call->out[i]->desc});
    }
    for (int arm = THEN; arm <= ELSE; arm++) {
        for (size_t i = 0; i < arms[arm].frame.bindings.count; i++) {
            acl_tflite_variable *variable = arms[arm].frame.bindings.items[i]->variable;
            if (arm == THEN || !acl_tflite_binding_in(&arms[THEN].frame, variable))
                ACL_PUSH(arena, wanted, (destination){0, variable, variable->desc});
        }
    }
    return wanted;
}

static const char *const arm_keys[] = {[THEN] = "then", [ELSE] = "else"};

/* The first input chooses, and the others go to the subgraph. NULL once the call is refused. */
static acl_tflite_tensor **read_arm(acl_tflite_call *call, int32_t subgraph, int arm, block *self)
{
    if (call->in[0]->is_resource)
        acl_tflite_refuse(call, "its condition is a resource");
    if (!enter_at(call, subgraph, call->input_count - 1, call->output_count, &self->scope))
        return NULL;
    begin_block(call, self, arm_keys[arm], false);
    return run(call, &self->scope, call->in + 1);
}

static void choose(acl_tflite_call *call, acl_tflite_tensor *condition, block arms[2],
                   acl_tflite_tensor **const results[2])
{
    const destinations wanted = results_of_if(call, arms, results);
    if (call->refused || wanted.count == 0)
        return;

    acl_tflite_tensor *choice = ACL_TFLITE_OP(call, "if", condition);
    for (int arm = THEN; arm <= ELSE; arm++) {
        block *self = &arms[arm];
        for (size_t i = 0; i < wanted.count; i++) {
            const destination *to = &wanted.items[i];
            add_result(self,
                       to->variable
                           ? acl_tflite_current(call->reader, &self->frame, to->variable)
                           : acl_tflite_recode(&self->call, results[arm][to->output], &to->desc));
        }
        set_branch(choice, arm_keys[arm], self);
    }
    deliver(call, choice, wanted);
}

acl_tflite_tensor *acl_tflite_if(acl_tflite_call *call)
{
    block arms[2];
    acl_tflite_tensor **results[2];
    for (int arm = THEN; arm <= ELSE; arm++)
        if (!(results[arm] = read_arm(call, acl_flat_int(call->options, arm, 0), arm, &arms[arm])))
            return NULL;
    choose(call, call->in[0], arms, results);
    return NULL;
}

/* An arm that is no subgraph of the file. Its call has outputs like those of `call`. */
static void begin_inner_choice(acl_tflite_call *call, int arm, block *self)
{
    acl_arena *arena = call->reader->arena;
    self->scope = *call->scope;
    begin_block(call, self, arm_keys[arm], false);
    self->call.name = acl_names_take(arena, &call->reader->names, call->name);
    self->call.out = ACL_NEW_ARRAY(arena, acl_tflite_tensor *, call->output_count + 1);
    for (size_t i = 0; i < call->output_count; i++) {
        self->call.out[i] = acl_tflite_constant(call, call->out[i]->desc, NULL);
        self->call.out[i]->is_resource = call->out[i]->is_resource;
    }
}

/* Halves the branches from `first` up to `end` until one is left. A negative index takes the last.
 */
static void choose_among(acl_tflite_call *call, acl_flat_vector branches, size_t first, size_t end)
{
    const size_t bounds[] = {first, (first + end) / 2, end};
    block arms[2];
    acl_tflite_tensor **results[2];
    for (int arm = THEN; arm <= ELSE && !call->refused; arm++) {
        if (bounds[arm + 1] - bounds[arm] <= 1) {
            const int32_t subgraph = (int32_t)acl_flat_int_at(branches, bounds[arm]);
            results[arm] = read_arm(call, subgraph, arm, &arms[arm]);
            continue;
        }
        begin_inner_choice(call, arm, &arms[arm]);
        choose_among(&arms[arm].call, branches, bounds[arm], bounds[arm + 1]);
        call->refused = arms[arm].call.refused;
        results[arm] = arms[arm].call.out;
    }
    if (call->refused)
        return;
    acl_tflite_tensor *index = acl_tflite_cast(call, call->in[0], ACL_U32);
    acl_tflite_tensor *middle = acl_tflite_scalar(call, ACL_U32, (double)bounds[1]);
    choose(call, ACL_TFLITE_OP(call, "less", index, middle), arms, results);
}

acl_tflite_tensor *acl_tflite_case(acl_tflite_call *call)
{
    const acl_flat_vector branches = acl_flat_list(call->options, 0, sizeof(int32_t));
    if (branches.count == 0)
        return acl_tflite_refuse(call, "it has no branches");
    choose_among(call, branches, 0, branches.count);
    return NULL;
}

/* ---- WHILE ----------------------------------------------------------------------------------- */

enum { CONDITION, BODY };

typedef struct loop {
    acl_tflite_call *call;
    block body;
    acl_tflite_loop_plan plan;
    acl_tflite_tensors operands; /* the count, the condition and the first carried values */
    destinations wanted;
} loop;

/* Reads the condition's subgraph where `at` builds. NULL once the call is refused. */
static acl_tflite_tensor *ask(const loop *self, const acl_tflite_scope *at,
                              acl_tflite_tensor *const *values)
{
    acl_tflite_scope scope;
    if (!enter(self->call, CONDITION, self->call->input_count, 1, &scope))
        return NULL;
    scope.branch = at->branch;
    scope.frame = at->frame;
    scope.caller = at->caller;
    acl_tflite_tensor **results = run(self->call, &scope, values);
    if (results && results[0]->is_resource)
        return acl_tflite_refuse(self->call, "its condition is a resource");
    return results ? results[0] : NULL;
}

static acl_value *add_parameter(block *body, const char *wish)
{
    acl_tflite_reader *reader = body->call.reader;
    const char *name = acl_names_take(reader->arena, &reader->names, wish);
    acl_value *value = acl_graph_add_value(reader->graph, ACL_RESULT, name, reader->where);
    ACL_PUSH(reader->arena, body->scope.branch->parameters, value);
    return value;
}

/* An integer in the type and the shape of a counter. */
static acl_tflite_tensor *as_counter(acl_tflite_call *call, acl_tflite_tensor *x,
                                     const acl_desc *desc)
{
    acl_tflite_tensor *y = x->desc.type == desc->type ? x : acl_tflite_cast(call, x, desc->type);
    if (x->desc.rank != desc->rank)
        y = acl_tflite_reshape(call, y, desc->shape, (size_t)desc->rank);
    acl_tflite_settle(call, y);
    y->desc = *desc;
    return y;
}

static void bind_inputs(loop *self)
{
    acl_tflite_call *call = self->call;
    acl_tflite_scope *body = &self->body.scope;
    acl_arena *arena = call->reader->arena;
    acl_tflite_tensor *index = acl_tflite_constant(call, (acl_desc){ACL_I64}, NULL);
    index->value = add_parameter(&self->body, "index");
    for (size_t i = 0; i < call->input_count; i++) {
        const int64_t place = acl_flat_int_at(body->inputs, i);
        const acl_tflite_role role = self->plan.roles[i];
        if (role == ACL_TFLITE_UNCHANGED) {
            body->tensors[place] = call->in[i];
        } else if (role == ACL_TFLITE_COUNTER && self->plan.needed[place]) {
            body->tensors[place] = as_counter(&self->body.call, index, &call->in[i]->desc);
        } else if (role == ACL_TFLITE_CARRIED) {
            acl_tflite_tensor *own = acl_tflite_tensor_at(call->reader, body, place);
            call->refused |= own->broken;
            if (call->in[i]->is_resource || own->is_resource || own->imaginary)
                acl_tflite_refuse(call, "its body may not change which variable a handle names");
            acl_tflite_tensor *parameter = acl_tflite_constant(call, own->desc, NULL);
            parameter->wide_quant = own->wide_quant;
            parameter->lack = own->lack;
            parameter->value = add_parameter(&self->body, "carried");
            body->tensors[place] = parameter;
            ACL_PUSH(arena, self->operands, acl_tflite_recode(call, call->in[i], &own->desc));
            ACL_PUSH(arena, self->wanted, (destination){i, .desc = own->desc});
        }
    }
}

/* A variable that the body assigns is carried. One that it only reads comes from outside. */
static void carry_variables(loop *self)
{
    acl_tflite_call *call = self->call;
    acl_tflite_reader *reader = call->reader;
    for (size_t i = 0; i < self->body.frame.bindings.count; i++) {
        const acl_tflite_binding *binding = self->body.frame.bindings.items[i];
        acl_tflite_variable *variable = binding->variable;
        acl_tflite_tensor *before = acl_tflite_current(reader, call->scope->frame, variable);
        acl_value *inside = binding->first->value;
        if (binding->current != binding->first) {
            ACL_PUSH(reader->arena, self->body.scope.branch->parameters, inside);
            ACL_PUSH(reader->arena, self->operands, before);
            ACL_PUSH(reader->arena, self->wanted, (destination){0, variable, variable->desc});
            add_result(&self->body, binding->current);
            continue;
        }
        acl_node *node =
            acl_node_create(reader->graph, &acl_op_identity, inside->name, reader->where);
        acl_node_add_input(node, acl_tflite_value(reader, before, "constant"));
        ACL_PUSH(reader->arena, node->outputs, inside);
        inside->producer = node;
        acl_import_append(reader->graph, call->scope->branch, node);
    }
}

/* False once the call is refused. */
static bool read_body(loop *self)
{
    acl_tflite_call *call = self->call;
    acl_tflite_scope *body = &self->body.scope;
    bind_inputs(self);
    if (call->refused)
        return false;
    acl_tflite_read_operators(call->reader, body, self->plan.live);
    acl_tflite_tensor **next =
        ACL_NEW_ARRAY(call->reader->arena, acl_tflite_tensor *, call->input_count + 1);
    for (size_t i = 0; i < call->input_count; i++) {
        const acl_tflite_role role = self->plan.roles[i];
        if (role == ACL_TFLITE_COUNTER)
            continue;
        next[i] = result_at(call, body, self->plan.results[i]);
        if (next[i] && next[i]->is_resource && role != ACL_TFLITE_UNCHANGED)
            acl_tflite_refuse(call, "its body gives a resource as output %zu", i + 1);
    }
    acl_tflite_tensor *goes_on =
        call->refused || self->plan.limits.count ? NULL : ask(self, body, next);
    if (call->refused)
        return false;

    if (goes_on)
        add_result(&self->body, goes_on);
    for (size_t i = 0; i < self->wanted.count; i++) {
        const destination *to = &self->wanted.items[i];
        add_result(&self->body, acl_tflite_recode(&self->body.call, next[to->output], &to->desc));
    }
    carry_variables(self);
    for (size_t i = 0; i < call->input_count; i++) {
        if (self->plan.roles[i] != ACL_TFLITE_STACKED)
            continue;
        add_result(&self->body, next[i]);
        ACL_PUSH(call->reader->arena, self->wanted, (destination){i, NULL, next[i]->desc, true});
    }
    return true;
}

/* The least of the limits, and not below 0. */
static acl_tflite_tensor *count_of(const loop *self)
{
    acl_tflite_call *call = self->call;
    const acl_tflite_tensors *limits = &self->plan.limits;
    const acl_desc desc = {limits->items[0]->desc.type};
    acl_tflite_tensor *count = as_counter(call, limits->items[0], &desc);
    for (size_t i = 1; i < limits->count; i++)
        count = ACL_TFLITE_OP(call, "min", count, as_counter(call, limits->items[i], &desc));
    count = ACL_TFLITE_OP(call, "relu", count);
    acl_tflite_settle(call, count);
    count->desc = desc;
    return count;
}

/* The items that the loop stacked, and then the rest of the list that they were written into. */
static acl_tflite_tensor *whole_list(acl_tflite_call *call, acl_tflite_tensor *items,
                                     acl_tflite_tensor *list, acl_tflite_tensor *count)
{
    if (list->data && count->data &&
        acl_load(&count->desc, count->data, 0) == (double)list->desc.shape[0])
        return acl_tflite_squeeze(call, items, 1);
    acl_tflite_tensor *rest =
        acl_tflite_with(ACL_TFLITE_OP(call, "slice", list), "ends", INT32_MAX);
    acl_tflite_with_from(call, rest, "starts", count);
    return acl_tflite_join(call, acl_tflite_squeeze(call, items, 1), rest, 0);
}

acl_tflite_tensor *acl_tflite_while(acl_tflite_call *call)
{
    const size_t all = call->input_count;
    loop self = {call};
    acl_tflite_scope condition;
    if (call->output_count != all)
        return acl_tflite_refuse(call, "it has %zu inputs but %zu outputs", all,
                                 call->output_count);
    if (!enter(call, CONDITION, all, 1, &condition) ||
        !enter(call, BODY, all, all, &self.body.scope))
        return NULL;
    self.plan = acl_tflite_plan_loop(call, &condition, &self.body.scope);
    acl_tflite_tensor *count = self.plan.limits.count ? count_of(&self) : NULL;
    acl_tflite_tensor *starts = count ? NULL : ask(&self, call->scope, call->in);
    ACL_PUSH(call->reader->arena, self.operands, count);
    ACL_PUSH(call->reader->arena, self.operands, starts);
    begin_block(call, &self.body, "body", true);
    if (call->refused || !read_body(&self))
        return NULL;

    if (self.wanted.count > 0) {
        acl_tflite_tensor *first =
            acl_tflite_apply(call, "loop", self.operands.items, self.operands.count);
        set_branch(first, "body", &self.body);
        acl_tflite_tensor **results = deliver(call, first, self.wanted);
        for (size_t i = 0; count && i < self.wanted.count; i++) {
            const size_t output = self.wanted.items[i].output;
            if (self.wanted.items[i].is_stacked)
                pass_on(call, output, whole_list(call, results[i], call->in[output], count));
        }
    }
    for (size_t i = 0; i < all; i++) {
        if (self.plan.roles[i] == ACL_TFLITE_UNCHANGED)
            pass_on(call, i, call->in[i]);
        else if (count && self.plan.roles[i] == ACL_TFLITE_COUNTER)
            pass_on(call, i, as_counter(call, count, &call->in[i]->desc));
    }
    return NULL;
}

/* ---- A loop that is no subgraph of the file -------------------------------------------------- */

acl_tflite_tensor **acl_tflite_scan(acl_tflite_call *call, acl_tflite_tensor *count,
                                    acl_tflite_tensor *const *first, size_t carried,
                                    acl_tflite_iteration *iterate, const void *context)
{
    enum { COUNT, FIRST_CARRIED = 2 };
    acl_arena *arena = call->reader->arena;
    block body = {*call->scope};
    begin_block(call, &body, "step", true);
    acl_tflite_tensor **operands =
        ACL_NEW_ARRAY(arena, acl_tflite_tensor *, FIRST_CARRIED + carried);
    acl_tflite_tensor **parameters = ACL_NEW_ARRAY(arena, acl_tflite_tensor *, 1 + carried);
    for (size_t i = 0; i <= carried; i++) {
        parameters[i] = acl_tflite_constant(call, (acl_desc){0}, NULL);
        parameters[i]->value = add_parameter(&body, i == 0 ? "index" : "carried");
        operands[i == 0 ? COUNT : FIRST_CARRIED + i - 1] = i == 0 ? count : first[i - 1];
    }
    iterate(&body.call, parameters[0], parameters + 1, context);
    for (size_t i = 1; i <= carried; i++)
        add_result(&body, parameters[i]);
    add_result(&body, parameters[1]);
    acl_tflite_tensor *y = acl_tflite_apply(call, "loop", operands, FIRST_CARRIED + carried);
    set_branch(y, "body", &body);
    return acl_tflite_results(call, y, carried + 1, false);
}
