/* Totals and look-ups over a plan. */

#include "tools/check/summary.h"

#include <string.h>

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

const acl_tensor *check_output_tensor(const acl_plan *plan, size_t output)
{
    const char *source = acl_plan_output_source(plan, output);
    if (!source)
        return NULL;
    for (size_t i = acl_plan_node_count(plan); i-- > 0;) {
        const acl_node_info *node = acl_plan_node(plan, i);
        for (size_t row = 0; row < check_row_count(node); row++)
            if (strcmp(check_row_name(node, row), source) == 0)
                return check_row_tensor(node, row);
    }
    for (size_t i = 0; i < acl_plan_input_count(plan); i++)
        if (strcmp(acl_plan_input(plan, i)->name, source) == 0)
            return acl_plan_input(plan, i);
    return NULL;
}
