/* Prints docs/operators.md, from the operators' tables and the back ends' verdicts.
 *
 * To learn which types a back end runs, it asks about small random nodes that it makes from the
 * tables alone. Most are invalid, and the operator's own rules sort those out. */

#include <stdio.h>

#include "api/call.h"
#include "api/planning.h"
#include "backend/backend.h"
#include "base/random.h"
#include "graph/check.h"
#include "graph/setting.h"
#include "ops/registry.h"
#include "tools/common/program.h"

/* ---- Probing the back ends ------------------------------------------------------------------- */

#define MOST_SEEDS 20000
#define QUANTISED ACL_TYPE_COUNT /* the bit after those of the plain types */

/* Seeds from which valid nodes of an operator grow. */
typedef struct probe_examples {
    const acl_op *op;
    size_t count;
    uint64_t seeds[64];
} probe_examples;

static const acl_desc shapes[] = {
    {.rank = 0},
    {.rank = 1, .shape = {1}},
    {.rank = 2, .shape = {1, 1}},
    {.rank = 2, .shape = {1, 4}},
    {.rank = 3, .shape = {1, 1, 1}},
    {.rank = 3, .shape = {1, 1, 4}},
    {.rank = 3, .shape = {1, 3, 1}},
    {.rank = 3, .shape = {1, 4, 1}},
    {.rank = 4, .shape = {1, 1, 1, 1}},
    {.rank = 4, .shape = {1, 1, 1, 2}},
    {.rank = 4, .shape = {1, 4, 4, 4}},
};

static size_t pick(acl_random *random, size_t count)
{
    return (size_t)(acl_random_bits(random) % count);
}

/* The first, unless that is a condition. */
static size_t main_operand(const acl_op *op)
{
    return op->operands[0].types == ACL_TYPE_BIT(ACL_BOOL) && op->operands[1].name ? 1 : 0;
}

/* With `type` if the operand takes it, and otherwise with the first type that it does take. */
static acl_desc typed(acl_desc desc, unsigned type, unsigned allowed)
{
    static const float scale = 1;
    static const int32_t zero_point = 0;
    if (!(allowed & ACL_TYPE_BIT(type)))
        type = (unsigned)__builtin_ctz(allowed);
    desc.type = type == QUANTISED ? ACL_U8 : (acl_type)type;
    if (type == QUANTISED)
        desc.quant = (acl_quantisation){1, &scale, &zero_point};
    return desc;
}

/* Attributes with defaults keep them. */
static void grow_settings(acl_random *random, acl_node *node)
{
    for (size_t i = 0; i < acl_op_attribute_count(node->op); i++) {
        const acl_attribute *attribute = &node->op->attributes[i];
        if (attribute->fallback || (!(attribute->flags & ACL_REQUIRED) && pick(random, 2)))
            continue;
        int64_t number = attribute->flags & ACL_POSITIVE ? 1 : (int64_t)pick(random, 2);
        bool is_list = attribute->kind == ACL_INTS || attribute->kind == ACL_FLOATS;
        size_t count = is_list ? (size_t)1 << pick(random, 4) : 1;
        int64_t ints[8];
        double floats[8];
        for (size_t k = 0; k < count; k++)
            floats[k] = (double)(ints[k] = number);
        if (attribute->words)
            acl_node_set_choice(node, attribute->name, 0);
        else if (attribute->kind == ACL_FLOAT || attribute->kind == ACL_FLOATS)
            acl_node_set_floats(node, attribute->name, floats, count);
        else
            acl_node_set_ints(node, attribute->name, ints, count);
    }
}

/* Integer weights are never implied, so they get the shape that float ones would have. */
static acl_implied imply(acl_node *node, size_t operand, unsigned type, acl_desc *desc,
                         acl_report *report)
{
    acl_desc *x = &acl_node_value(node, 0)->desc;
    if (acl_type_is_float(x->type) || operand != 1)
        return node->op->imply(node, operand, desc, report);
    const acl_desc own = *x;
    x->type = ACL_F32;
    x->quant = (acl_quantisation){0};
    const acl_implied implied = node->op->imply(node, operand, desc, report);
    *x = own;
    *desc = typed(*desc, type, node->op->operands[operand].types);
    return implied;
}

/* All but the main operand are constants, full of zeros, unless those would leave no result. */
static bool grow_operands(acl_random *random, acl_graph *graph, acl_node *node, unsigned type,
                          acl_report *report)
{
    const acl_op *op = node->op;
    const acl_desc *common = &shapes[pick(random, ACL_COUNT(shapes))];
    for (size_t i = 0; i < acl_op_operand_count(op); i++) {
        const acl_operand *operand = &op->operands[i];
        const acl_desc *shape = pick(random, 2) ? common : &shapes[pick(random, ACL_COUNT(shapes))];
        acl_desc desc = typed(*shape, type, operand->types);
        acl_implied implied =
            operand->flags & ACL_OPTIONAL && pick(random, 3) ? ACL_NOT_NEEDED : ACL_IMPLIED;
        if (operand->flags & ACL_WEIGHT) {
            desc = (acl_desc){0};
            implied = acl_node_check_form(node, report) ? imply(node, i, type, &desc, report)
                                                        : ACL_CANNOT_IMPLY;
        }
        if ((op->flags & ACL_OP_QUANTISED) && type == QUANTISED && i > 0)
            implied = ACL_NOT_NEEDED; /* the scales are the tensor's own */
        if (implied == ACL_CANNOT_IMPLY)
            return false;
        acl_value *value = NULL;
        if (implied == ACL_IMPLIED)
            value = acl_graph_add_constant(
                graph, operand->name, &desc,
                acl_allocate(graph->arena, (size_t)acl_desc_bytes(&desc) + 1, 1));
        if (value && (i == main_operand(op) || op->flags & ACL_OP_SIZED_BY_DATA))
            *value = (acl_value){.id = value->id,
                                 .name = value->name,
                                 .kind = ACL_INPUT,
                                 .known = true,
                                 .desc = desc};
        acl_node_add_input(node, value);
    }
    return true;
}

/* A checked node, or NULL. */
static const acl_node *grow(acl_arena *arena, const acl_op *op, uint64_t seed, unsigned type)
{
    if (!(op->operands[main_operand(op)].types & ACL_TYPE_BIT(type)))
        return NULL;
    acl_report *report = acl_report_create();
    if (!report)
        acl_out_of_memory();
    acl_random random = {seed};
    acl_graph *graph = acl_graph_create(arena, NULL);
    acl_node *node = acl_node_create(graph, op, "probe", ACL_NOWHERE);
    acl_node_add_result(graph, node, "probe");
    node->trial_extent = 1;
    grow_settings(&random, node);
    if ((op->flags & ACL_OP_QUANTISED) && seed % 2) {
        const acl_declaration out = {.has_type = true,
                                     .desc = typed(shapes[0], QUANTISED, ACL_ALL_TYPES)};
        node->out = acl_duplicate(arena, &out, 1, sizeof out);
    }
    bool valid = grow_operands(&random, graph, node, type, report) &&
                 acl_node_check(node, report) && !acl_node_is_empty(node);
    acl_report_destroy(report);
    return valid ? node : NULL;
}

/* Always the same ones. There are none if the search finds no valid node. */
static probe_examples probe_find_examples(acl_arena *arena, const acl_op *op)
{
    probe_examples examples = {op};
    unsigned type = (unsigned)__builtin_ctz(op->operands[main_operand(op)].types);
    for (uint64_t seed = 1; seed <= MOST_SEEDS && examples.count < ACL_COUNT(examples.seeds);
         seed++) {
        acl_arena *brief = acl_arena_child(arena);
        if (grow(brief, op, seed, type))
            examples.seeds[examples.count++] = seed;
        acl_arena_destroy(brief);
    }
    return examples;
}

static bool runs_somewhere(const acl_backend *backend, const acl_node *node)
{
    for (size_t i = 0; acl_target_name(i); i++) {
        const acl_target *named = acl_target_find(acl_target_name(i));
        if (!named)
            continue;
        acl_target target = *named;
        target.gpu.has_doubles = true;
        if (!backend->refusal(node, &target))
            return true;
    }
    return false;
}

/* The types of the main operand with which the back end takes an example, on any named target. */
static unsigned probe_types(acl_arena *arena, const probe_examples *examples,
                            const acl_backend *backend)
{
    unsigned types = 0;
    for (unsigned type = 0; type <= QUANTISED; type++) {
        acl_arena *brief = acl_arena_child(arena);
        for (size_t i = 0; i < examples->count && !(types & ACL_TYPE_BIT(type)); i++) {
            const acl_node *node = grow(brief, examples->op, examples->seeds[i], type);
            if (node && runs_somewhere(backend, node))
                types |= ACL_TYPE_BIT(type);
        }
        acl_arena_destroy(brief);
    }
    return types;
}

/* ---- The page -------------------------------------------------------------------------------- */

static const char introduction[] =
    "# Operators\n\n"
    "<!-- `make update-docs` writes this page from the tables in engine/ops. -->\n\n"
    "[format.md](format.md) says how to write a node. Operands are listed in the order of\n"
    "`in`. One marked *implied* may be left out, and is then found in the weights file as\n"
    "`NAME.operand`. One that is *a key of its own* is written as `accumulate: sum` is.\n\n"
    "The table gives the types of the first operand (of `where`, the second) that each back\n"
    "end takes. A back end may still decline some attributes, shapes or mixes of types, and\n"
    "the node then runs on another; `acl-check --plan` says where and why. *Floats* are f16,\n"
    "f32 and f64. *Integers* are i8, u8, i16, u16, i32, u32 and i64 without a scale; with one,\n"
    "they are *quantised*. The cpu also runs f16 wherever it runs f32, by widening it. OpenCL\n"
    "runs f64 only on a device that has doubles.\n\n";

static acl_phrase types_phrase(unsigned types)
{
    static const struct {
        unsigned types;
        const char *name;
    } groups[] = {
        {ACL_ALL_TYPES, "any"}, {ACL_FLOAT_TYPES, "floats"}, {ACL_INTEGER_TYPES, "integers"}};
    acl_phrase phrase = {""};
    for (size_t i = 0; i < ACL_COUNT(groups); i++) {
        if ((types & groups[i].types) != groups[i].types)
            continue;
        acl_phrase_append(&phrase, "%s%s", *phrase.text ? ", " : "", groups[i].name);
        types &= ~groups[i].types;
    }
    for (int type = 0; type <= ACL_TYPE_COUNT; type++)
        if (types & ACL_TYPE_BIT(type))
            acl_phrase_append(&phrase, "%s%s", *phrase.text ? ", " : "",
                              type < ACL_TYPE_COUNT ? acl_type_name((acl_type)type) : "quantised");
    return phrase;
}

/* The last cell of a row, in which a bar would start another. */
static void print_meaning(const char *text)
{
    for (; text && *text; text++)
        printf("%s%c", *text == '|' ? "\\" : "", *text);
    printf(" |\n");
}

static void print_operands(const acl_op *op)
{
    printf("\n| Operand | Types | Meaning |\n|---|---|---|\n");
    for (const acl_operand *operand = op->operands; operand->name; operand++) {
        printf("| `%s`%s%s%s | %s | ", operand->name,
               operand->flags & ACL_WEIGHT ? ", implied" : "",
               operand->flags & ACL_OPTIONAL ? ", optional" : "",
               operand->flags & ACL_REPEATED ? ", any number"
               : operand->flags & ACL_KEYED  ? ", a key of its own"
                                             : "",
               types_phrase(operand->types).text);
        print_meaning(operand->doc);
    }
}

static void print_attribute(const acl_attribute *attribute)
{
    static const char *const kinds[] = {
        [ACL_INT] = "integer",
        [ACL_INTS] = "integers",
        [ACL_FLOAT] = "number",
        [ACL_FLOATS] = "numbers",
        [ACL_FLAG] = "flag",
        [ACL_CHOICE] = "",
        [ACL_INTS_OR_CHOICE] = "integers",
        [ACL_BRANCH] = "block",
    };
    const char *kind = kinds[attribute->kind];
    printf("| `%s` | %s%s%s", attribute->name, kind, attribute->flags & ACL_POSITIVE ? " > 0" : "",
           attribute->flags & ACL_NOT_NEGATIVE ? " ≥ 0" : "");
    for (size_t i = 0; attribute->words && attribute->words[i]; i++)
        printf("%s`%s`", i > 0 || *kind ? ", " : "", attribute->words[i]);
    if (attribute->fallback)
        printf(" | `%s` | ", attribute->fallback);
    else
        printf(" | %s | ", attribute->flags & ACL_REQUIRED ? "required" : "");
    print_meaning(attribute->doc);
}

static void print_operator(const acl_op *op)
{
    printf("\n## %s\n\n%s", op->name, op->doc);
    if (op->results == ACL_ANY_RESULTS)
        printf(" It has any number of results.");
    else if (op->results > 1)
        printf(" It has up to %d results.", op->results);
    printf("\n");
    print_operands(op);
    if (acl_op_attribute_count(op) > 0)
        printf("\n| Attribute | Takes | Default | Meaning |\n|---|---|---|---|\n");
    for (size_t i = 0; i < acl_op_attribute_count(op); i++)
        print_attribute(&op->attributes[i]);
}

typedef ACL_LIST(const acl_backend *) backend_list;

static void print_support(acl_arena *arena, const acl_op *op, const backend_list *backends,
                          acl_report *report)
{
    bool runs = op->reference && !(op->flags & (ACL_OP_VIEW | ACL_OP_SHAPE_ONLY));
    probe_examples examples = {op};
    if (runs)
        examples = probe_find_examples(arena, op);
    if (runs && examples.count == 0)
        acl_report_error(
            report, ACL_NOWHERE,
            "no valid `%s` node was found; add a shape that it takes to tools/operators/main.c",
            op->name);
    printf("| [%s](#%s) |", op->name, op->name);
    for (size_t i = 0; i < backends->count; i++)
        printf(" %s |", runs ? types_phrase(probe_types(arena, &examples, backends->items[i])).text
                             : "needs no step");
    printf("\n");
}

static bool print_page(acl_arena *arena, void *arguments, acl_report *report)
{
    (void)arguments;
    backend_list backends = {0};
    for (const acl_backend *const *backend = acl_backends; *backend; backend++)
        ACL_PUSH(arena, backends, *backend);

    printf("%s| Operator |", introduction);
    for (size_t i = 0; i < backends.count; i++)
        printf(" `%s` |", backends.items[i]->name);
    printf("\n|---|");
    for (size_t i = 0; i < backends.count; i++)
        printf("---|");
    printf("\n");
    for (size_t i = 0; acl_op_at(i); i++)
        print_support(arena, acl_op_at(i), &backends, report);
    for (size_t i = 0; acl_op_at(i); i++)
        print_operator(acl_op_at(i));
    return false; /* nothing keeps the arena */
}

int main(void)
{
    cli_start("document-operators");
    acl_report *report = cli_need(acl_report_create());
    cli_status status = cli_settle(acl_call(print_page, NULL, report), report, NULL);
    acl_report_destroy(report);
    return cli_finish(status);
}
