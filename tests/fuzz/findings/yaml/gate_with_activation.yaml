format: 1
inputs:
  x: {shape: [1, 4, 9, 10]}
nodes:
  - {op: conv, filters: 16, kernel: 1, bias: false}
  - {op: batch_norm}
  - {op: relu6}
  - {name: wide, op: conv, bias: false, filters: 16, groups: 16, kernel: 3, stride: 1, pad: 1}
  - {op: global_avg_pool}
  - {name: gate, op: hard_sigmoid}
  - {op: mul, activation: hard_sigmoid, in: [wide, gate]}
  - {name: narrow, op: conv, dilation: 8, filters: 4, kernel: 1}
  - {name: y, op: add, activation: none, in: [narrow, x]}
outputs: [y]
