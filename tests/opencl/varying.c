/* Graphs whose extents `a` and `b` are free, which between them take each OpenCL algorithm. */

#include "tests/opencl/varying.h"

#include "tests/support/graphs.h"

#define GRAPH(shape, rest) "inputs: {x: {shape: " shape "}}\n" rest "\noutputs: [y]\n"
#define BYTES_OUT "out: {type: u8, scale: 0.05, zero_point: 128}"

const varying_graph varying_graphs[] = {
    {"conv", GRAPH("[1, 3, a, b]", "nodes: [{op: conv, filters: 32, kernel: 3, pad: 1, stride: 2},"
                                   " {op: conv, filters: 64, kernel: 1},"
                                   " {op: max_pool, kernel: 3, pad: 1},"
                                   " {name: y, op: global_avg_pool}]")},
    {"winograd",
     GRAPH("[1, 64, a, b]", "nodes: [{name: y, op: conv, filters: 64, kernel: 3, pad: 1}]")},
    {"depthwise",
     GRAPH("[1, 8, a, b]", "nodes: [{op: conv, filters: 8, groups: 8, kernel: 3, pad: 1},"
                           " {name: y, op: conv_transpose, filters: 4, kernel: 2, stride: 2}]")},
    {"dense", GRAPH("[a, b, 128]",
                    "constants: {v: {shape: [64, 64]}, w: {shape: [64, 30]}}\n"
                    "nodes: [{op: fully_connected, units: 64}, {name: n, op: layer_norm},"
                    " {name: m, op: matmul, in: [n, v]}, {name: y, op: matmul, in: [m, w]}]")},
    {"matmul",
     GRAPH("[2, a, b]", "nodes: [{name: t, op: transpose, perm: [0, 2, 1]},"
                        " {name: m, op: matmul, in: [x, t]}, {name: s, op: softmax},"
                        " {op: matmul, in: [s, x]}, {name: y, op: reduce_sum, axes: [2]}]")},
    {"attention", GRAPH("[a, b, 24]", "nodes: [{name: y, op: attention, heads: 2}]")},
    {"strips",
     GRAPH("[a, b, 64]", "constants: {q: {shape: [80, 64], type: i4}, s: {shape: [80, 2]}}\n"
                         "nodes: [{name: w, op: dequantize, in: [q, s], block_size: 32},"
                         " {name: p, op: fully_connected, in: [x, w]},"
                         " {name: r, op: fully_connected, in: [x, w], activation: relu},"
                         " {name: m, op: mul, in: [p, r]}, {name: y, op: glu}]")},
    {"int8", GRAPH("[1, 64, a, b]",
                   "constants: {w: {shape: [16, 64, 1, 1], type: i8, scale: 0.002},"
                   " d: {shape: [16, 1, 3, 3], type: i8, scale: 0.002}}\n"
                   "nodes: [{name: q, op: quantize, " BYTES_OUT "},"
                   " {name: c, op: conv, in: [q, w], bias: false, " BYTES_OUT "},"
                   " {op: conv, in: [c, d], groups: 16, pad: 1, bias: false, " BYTES_OUT "},"
                   " {name: y, op: dequantize}]")},
    {"resize",
     GRAPH("[1, 4, a, b]", "nodes: [{op: resize, mode: linear, sizes: [1, 4, 8, 12]},"
                           " {name: y, op: resize, mode: nearest, sizes: [1, 4, b, a]}]")},
    {"movement", GRAPH("[a, b]", "nodes: [{name: p, op: pad, pads: [1, 0, 2, 0]},"
                                 " {name: g, op: gather, in: [p, {type: i64, value: [1, -1, 2]}]},"
                                 " {name: c, op: concat, in: [g, x], axis: 0},"
                                 " {name: y, op: tile, repeats: [1, 2]}]")},
    {"channels", GRAPH("[1, a, b, 3]", "nodes: [{name: y, op: avg_pool, kernel: 3, pad: 1}]")},
    {"indexing",
     GRAPH("[a, b]", "nodes: [{name: [best, at], op: top_k, k: 1},"
                     " {name: g, op: gather_elements, in: [x, at], axis: 1},"
                     " {name: s, op: scatter_elements, in: [x, at, g], axis: 1, reduction: add},"
                     " {op: trilu, k: -1}, {name: y, op: cumsum, axis: 0}]")},
    {"fft", GRAPH("[a, b, 2]", "nodes: [{name: y, op: fft}]")},
    {"rotary", GRAPH("[a, b, 2]", "nodes: [{name: c, op: reduce_max, axes: [2], keep_dims: true},"
                                  " {name: y, op: rotary_embedding, in: [x, c, c]}]")},
    {"grid_sample", GRAPH("[1, a, b, 2]", "nodes: [{name: y, op: grid_sample, in: [x, x]}]")},
    {"recurrent",
     GRAPH("[a, b, 8]", "constants: {w: {shape: [2, 48, 8]}, r: {shape: [2, 48, 12]}}\n"
                        "nodes: [{name: y, op: lstm, in: [x, w, r], direction: bidirectional}]")},
    {0},
};

void varying_choose(int size)
{
    static const int extents[VARYING_SIZES][2] = {{1, 1},   {8, 12}, {5, 7},
                                                  {36, 32}, {2, 1},  {3, 18}};
    acl_options_set_dim(graphs_options, "a", extents[size][0]);
    acl_options_set_dim(graphs_options, "b", extents[size][1]);
}
