/* Runs a model on the caller's own arrays, with no copies: here, a pair that take turns. */

#include "common.h"

static const char graph[] = "format: 1\n"
                            "inputs: {x: {shape: [4]}}\n"
                            "nodes: [{name: y, op: mul, in: [x, {value: 2}]}]\n"
                            "outputs: [y]\n";

int main(void)
{
    acl_report *report = printing_report();
    acl_model *model;
    acl_executor *executor;
    must(acl_model_load_memory(graph, sizeof graph - 1, NULL, 0, NULL, &model, report));
    must(acl_executor_create(model, NULL, &executor, report));

    float arrays[2][4] = {{1, 2, 3, 4}};
    for (int turn = 0; turn < 3; turn++) {
        float *x = arrays[turn % 2], *y = arrays[1 - turn % 2];
        must(acl_executor_set_input_buffer(executor, 0, x, sizeof arrays[0], report));
        must(acl_executor_set_output_buffer(executor, 0, y, sizeof arrays[0], report));
        must(acl_executor_run(executor, report));
        printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
    }

    acl_executor_destroy(executor);
    acl_model_destroy(model);
    acl_report_destroy(report);
    return 0;
}
