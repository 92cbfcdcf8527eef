/* Prints docs/operators.md, from the operators' tables and the back ends' verdicts. */

#include <stdio.h>

#include "api/call.h"
#include "api/planning.h"
#include "ops/registry.h"
#include "tools/common/program.h"
#include "tools/operators/probe.h"

static const char introduction[] =
    "# Operators\n\n"
    "<!-- `make update-docs` writes this page from the tables in engine/ops. -->\n\n"
    "[format.md](format.md) says how to write a node. Operands are listed in the order of\n"
    "`in`. One marked *implied* may be left out, and is then found in the weights file as\n"
    "`NAME.operand`. One that is *a key of its own* is written as `accumulate: sum` is.\n\n"
    "The table gives the types of the first operand (of `where`, the second) that each back\n"
    "end takes. A back end may still decline some attributes, shapes or mixes of types, and\n"
    "the node then runs on another; `acl-check --plan` says where and why. *Floats* are f32\n"
    "and f16. *Integers* are i8, u8, i16, u16, i32, u32 and i64 without a scale; with one,\n"
    "they are *quantised*. The cpu also runs f16 wherever it runs f32, by widening it.\n\n";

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
            "no valid `%s` node was found; add a shape that it takes to tools/operators/probe.c",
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
