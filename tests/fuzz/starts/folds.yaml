# Padding, gains, offsets, residuals and gates, which the layers before or after them take in.
format: 1
inputs:
  x: {shape: [2, 3, 5, 4]}
constants:
  gain: {shape: [3, 1, 1]}
  matrix: {shape: [3, 6]}
nodes:
  - {op: pad, axes: [2, 3], pads: [1, 1, 1, 1]}
  - {name: first, op: conv, filters: 3, kernel: 3}
  - {name: gained, op: mul, in: [first, gain]}
  - {name: moved, op: sub, in: [gained, {value: 0.5}]}
  - {name: halved, op: div, in: [moved, {value: 2}]}
  - {name: sum, op: add, in: [halved, x]}
  - {name: raised, op: add, in: [sum, {value: 3}]}
  - {name: capped, op: clip, min: 0, max: 6}
  - {name: product, op: mul, in: [sum, capped]}
  - {op: div, in: [product, {value: 6}]}
  - {op: conv_transpose, filters: 3, kernel: 2, stride: 2}
  - {name: large, op: batch_norm}
  - {name: gate, op: global_max_pool}
  - {name: gated, op: mul, in: [large, gate]}
  - {name: both, op: add, in: [gated, large]}
  - {name: last, op: transpose, perm: [0, 2, 3, 1]}
  - {op: matmul, in: [last, matrix]}
  - {name: y, op: leaky_relu}
outputs: [y]
