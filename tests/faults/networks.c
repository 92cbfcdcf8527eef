/* Small graphs that between them take each family of the cpu's algorithms. */

#include "tests/faults/networks.h"

#include <string.h>

#include "base/map.h"
#include "base/random.h"

#define GRAPH(input, rest) "format: 1\ninputs: {x: {" input "}}\n" rest "outputs: [y]\n"
#define BYTES_OUT "out: {type: u8, scale: 0.05, zero_point: 128}"

const network networks[NETWORK_COUNT] = {
    {"gemm",
     GRAPH("shape: [batch, 3, 32, 32], image: {fit: crop}",
           "nodes: [{op: conv, filters: 8, kernel: 3, stride: 2}, {op: batch_norm}, {op: relu},\n"
           " {op: max_pool, kernel: 2}, {op: flatten}, {op: fully_connected, units: 10},\n"
           " {name: y, op: softmax}]\n")},
    {"winograd", GRAPH("shape: [batch, 32, 24, 24]",
                       "nodes: [{name: y, op: conv, filters: 32, kernel: 3, pad: 1}]\n")},
    {"gemm + depthwise",
     GRAPH("shape: [batch, 8, 24, 24]",
           "nodes: [{op: conv, filters: 48, kernel: 1, activation: relu6},\n"
           " {name: deep, op: conv, filters: 48, groups: 48, kernel: 3, pad: 1},\n"
           " {op: global_avg_pool}, {name: gate, op: sigmoid}, {op: mul, in: [gate, deep]},\n"
           " {name: y, op: conv, filters: 8, kernel: 1}]\n")},
    {"fused attention",
     GRAPH("shape: [batch, 40, 32]", "nodes: [{op: layer_norm}, {op: fully_connected, units: 96},\n"
                                     " {name: y, op: attention, heads: 4}]\n")},
    {"integer depthwise", GRAPH("shape: [batch, 16, 24, 24]",
                                "constants: {w: {shape: [16, 16, 3, 3], type: i8, scale: 0.002},\n"
                                " d: {shape: [16, 1, 3, 3], type: i8, scale: 0.002}}\n"
                                "nodes: [{name: q, op: quantize, " BYTES_OUT "},\n"
                                " {name: c, op: conv, in: [q, w], bias: false, " BYTES_OUT "},\n"
                                " {op: conv, in: [c, d], groups: 16, bias: false, " BYTES_OUT "},\n"
                                " {name: y, op: dequantize}]\n")},
};

bool network_takes(const acl_executor *executor, const char *algorithm)
{
    const acl_step_info *step;
    for (size_t i = 0; (step = acl_plan_step(acl_executor_plan(executor), i)); i++)
        if (strstr(step->algorithm, algorithm))
            return true;
    return false;
}

void network_feed(acl_executor *executor, unsigned seed)
{
    const acl_tensor *input = acl_executor_input(executor, 0);
    acl_random random = {seed + 1};
    for (size_t i = 0; i < input->count; i++)
        ((float *)input->data)[i] = acl_random_float(&random, -2, 2);
}

uint64_t network_digest(const acl_executor *executor)
{
    uint64_t hash = ACL_HASH_SEED;
    const acl_tensor *output;
    for (size_t i = 0; (output = acl_executor_output(executor, i)); i++)
        hash = acl_hash(hash, output->data, output->bytes);
    return hash;
}
