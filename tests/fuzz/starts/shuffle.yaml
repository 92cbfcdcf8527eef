# A split, dense and depthwise convolutions, a concat and its shuffle, in a repeated block.
format: 1
unused: [head.*]
inputs:
  x: {shape: [batch, 8, height, 6], defaults: {height: 7}}
blocks:
  unit:
    params: [width, kernel: 3]
    nodes:
      - {name: [left, right], op: split, axis: 1}
      - {name: $name, op: conv, in: right, filters: $width*4/2, kernel: $kernel, pad: half, activation: relu}
      - {op: conv, filters: $width, groups: $width, kernel: 5, dilation: 1, pad: same}
      - {name: made, op: conv, filters: $width, kernel: 1}
      - {op: concat, in: [left, made], axis: 1}
      - {op: channel_shuffle, groups: 2}
nodes:
  - {name: body, op: unit, width: 4, repeat: 2}
  - {op: pad, axes: [2, 3], pads: [1, 1, 1, 1]}
  - {name: y, op: max_pool, kernel: 3, stride: 2}
outputs: [y]
