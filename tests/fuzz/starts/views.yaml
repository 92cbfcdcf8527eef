# Values that share their memory: parts of a concat or a split, and results made in place.
format: 1
inputs:
  x: {shape: [1, 4, 4, 6]}
nodes:
  - {name: a, op: conv, filters: 4, kernel: 1}
  - {name: b, op: conv, filters: 4, kernel: 3, pad: 1}
  - {name: c, op: max_pool, kernel: 3, stride: 1, pad: 1}
  - {name: all, op: concat, in: [a, b, c, x], axis: 1}
  - {name: [left, right], op: split, axis: 1}
  - {name: turned, op: neg, in: left}
  - {name: sum, op: add, in: [turned, right]}
  - {op: reshape, shape: [1, 2, 4, 4, 6]}
  - {op: transpose, perm: [0, 2, 1, 3, 4]}
  - {op: reshape, shape: [1, 8, 4, 6]}
  - {name: part, op: slice, starts: [2], ends: [6], axes: [1], steps: [1]}
  - {op: resize, axes: [2, 3], scales: [2, 2], mode: nearest}
  - {name: small, op: avg_pool, kernel: 2}
  - {op: concat, in: [small, b], axis: 2}
  - {name: y, op: flatten}
outputs: [y, part, c]
