/* Totals and look-ups over a plan. */

#include "tools/check/summary.h"

#include "tools/common/program.h"

#include <jansson.h>
#include <stdlib.h>

static int64_t saturating_sum(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

check_totals check_add_up(const acl_plan *plan)
{
    check_totals totals = {0};
    for (size_t i = 0; i < acl_plan_node_count(plan); i++) {
        const acl_node_info *node = acl_plan_node(plan, i);
        totals.parameters = saturating_sum(totals.parameters, node->parameters);
        totals.multiply_adds = saturating_sum(totals.multiply_adds, node->multiply_adds);
    }
    return totals;
}

const acl_tensor *check_row_tensor(const acl_node_info *node, size_t row)
{
    return row < node->result_count ? node->results[row] : NULL;
}

size_t check_row_count(const acl_node_info *node)
{
    return check_row_tensor(node, 0) ? node->result_count : 1;
}

const char *check_row_name(const acl_node_info *node, size_t row)
{
    const acl_tensor *tensor = check_row_tensor(node, row);
    return tensor && tensor->name ? tensor->name : node->name;
}

/* `firsts` leads from a value's name to the first output that shows it. */
static void offer(const json_t *firsts, const char *name, const acl_tensor *tensor,
                  const acl_tensor **tensors)
{
    const json_t *first = json_object_get(firsts, name);
    if (first)
        tensors[json_integer_value(first)] = tensor;
}

const acl_tensor **check_output_tensors(const acl_plan *plan)
{
    const size_t count = acl_plan_output_count(plan);
    const acl_tensor **tensors = cli_need(calloc(count + 1, sizeof *tensors));
    json_t *firsts = cli_need(json_object());
    for (size_t i = count; i-- > 0;)
        if (acl_plan_output_source(plan, i) &&
            json_object_set_new_nocheck(firsts, acl_plan_output_source(plan, i),
                                        json_integer((json_int_t)i)) != 0)
            cli_need(NULL);

    for (size_t i = 0; i < acl_plan_input_count(plan); i++)
        offer(firsts, acl_plan_input(plan, i)->name, acl_plan_input(plan, i), tensors);
    for (size_t i = 0; i < acl_plan_node_count(plan); i++) {
        const acl_node_info *node = acl_plan_node(plan, i);
        for (size_t row = 0; row < check_row_count(node); row++)
            offer(firsts, check_row_name(node, row), check_row_tensor(node, row), tensors);
    }
    for (size_t i = 0; i < count; i++)
        if (acl_plan_output_source(plan, i))
            tensors[i] = tensors[json_integer_value(
                json_object_get(firsts, acl_plan_output_source(plan, i)))];
    json_decref(firsts);
    return tensors;
}
