/* Reads tensors from text, and holds nodes against them. */

#include "tests/ops/expect.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/element.h"

typedef struct tensor {
    bool skipped;
    acl_desc desc;
    void *data;
} tensor;

typedef ACL_LIST(tensor) tensor_list;

static acl_arena *arena;

void release_nodes(void)
{
    if (arena)
        acl_arena_destroy(arena);
    arena = NULL;
}

static tensor read_tensor(const char *text)
{
    text += strspn(text, " ");
    if (*text == '~')
        return (tensor){.skipped = true};
    tensor result = {.desc = test_desc(text)};
    const char *at = strchr(text, '=');
    if (!at)
        return result;

    result.data = acl_allocate_buffer(arena, (size_t)acl_desc_bytes(&result.desc));
    at++;
    for (int64_t i = 0; i < acl_desc_count(&result.desc); i++) {
        char *end;
        if (acl_type_is_float(result.desc.type))
            acl_store(&result.desc, result.data, i, strtod(at, &end));
        else
            acl_store_integer(result.desc.type, result.data, i, strtoll(at, &end, 10));
        cr_assert(end > at, "too few elements in %s", text);
        at = end;
    }
    cr_assert(at[strspn(at, " ")] == '\0', "too many elements in %s", text);
    return result;
}

static tensor_list read_tensors(const char *text)
{
    tensor_list tensors = {0};
    char *copy = acl_copy_string(arena, text, strlen(text));
    char *rest;
    for (char *item = strtok_r(copy, ";", &rest); item; item = strtok_r(NULL, ";", &rest))
        ACL_PUSH(arena, tensors, read_tensor(item));
    return tensors;
}

test_node *node_of(const char *op, const char *settings, const char *operands)
{
    if (!arena)
        arena = acl_arena_create();
    test_node *test = test_node_create(arena, op, settings);
    tensor_list tensors = read_tensors(operands);
    for (size_t i = 0; i < tensors.count; i++) {
        if (tensors.items[i].skipped)
            test_node_skip(test);
        else
            test_node_input(test, tensors.items[i].desc, tensors.items[i].data);
    }
    return test;
}

test_node *checked_node(const char *op, const char *settings, const char *operands)
{
    test_node *test = node_of(op, settings, operands);
    cr_assert(test_node_check(test), "%s %s: %s", op, settings, test_node_error(test));
    return test;
}

static bool same_element(const tensor *wanted, const void *data, int64_t index)
{
    acl_type type = wanted->desc.type;
    if (!acl_type_is_float(type))
        return acl_load_integer(type, data, index) == acl_load_integer(type, wanted->data, index);
    double want = acl_load(&wanted->desc, wanted->data, index);
    double got = acl_load(&wanted->desc, data, index);
    if (!isfinite(want))
        return isnan(want) ? isnan(got) : got == want;
    return fabs(got - want) <= (type == ACL_F64 ? 1e-15 : 1e-6) * fabs(want);
}

void expect_results(test_node *test, const char *results)
{
    const char *op = test->node->op->name;
    tensor_list tensors = read_tensors(results);
    while (test->node->outputs.count < tensors.count)
        test_node_add_result(test);
    cr_assert(test_node_check(test), "%s should give %s: %s", op, results, test_node_error(test));
    if (strchr(results, '='))
        test_node_evaluate(test);

    for (size_t i = 0; i < tensors.count; i++) {
        const tensor *wanted = &tensors.items[i];
        const acl_value *got = test->node->outputs.items[i];
        cr_assert_str_eq(acl_desc_phrase(&got->desc).text, acl_desc_phrase(&wanted->desc).text);
        for (int64_t k = 0; wanted->data && k < acl_desc_count(&wanted->desc); k++)
            cr_assert(same_element(wanted, got->data, k),
                      "%s should give %s, but element %d of result %zu is %.9g", op, results,
                      (int)k, i, acl_load(&got->desc, got->data, k));
    }
}

void expect_refused(test_node *test, const char *words)
{
    cr_assert_not(test_node_imply(test) && test_node_check(test), "%s should say: %s",
                  test->node->op->name, words);
    cr_expect(strstr(test_node_error(test), words), "'%s' should hold '%s'", test_node_error(test),
              words);
}
