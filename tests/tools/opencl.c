/* A scratch folder with a cache of its own, and the test for a device. */

#include "tests/tools/opencl.h"

#include <stdio.h>
#include <stdlib.h>

#include "tests/support/device.h"

void tool_enter_opencl_scratch(void)
{
    tool_enter_scratch();
    setenv("ACL_CACHE_DIR", "cache", 1);
    tool_write_graph("relu.yaml", "inputs: {x: {shape: [batch, 4]}}\n"
                                  "nodes: [{name: y, op: relu, in: x}]\n"
                                  "outputs: [y]\n");
    tool_write_npy("x.npy", "<f4", "(1, 4)", (float[]){-1, 2, -3, 4.0001F}, 16);
}

tool_device tool_need_device(void)
{
    const tool_outcome *outcome = ACL_RUN("--list-devices", "--json");
    tool_expect_lines(outcome, 0, 1);
    if (json_array_size(tool_json(outcome, "0/devices")) == 0)
        skip_without_device(outcome->err);
    tool_device device;
    snprintf(device.name, sizeof device.name, "%s",
             json_string_value(tool_json(outcome, "0/devices/0/name")));
    snprintf(device.driver, sizeof device.driver, "%s",
             json_string_value(tool_json(outcome, "0/devices/0/driver")));
    return device;
}
