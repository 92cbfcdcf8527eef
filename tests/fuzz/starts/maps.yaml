# Pictures in; masks, pictures and classes out.
format: 1
inputs:
  image:
    shape: [batch, 3, height, 12]
    defaults: {height: 8}
    image: {fit: crop, resize: 14, filter: bicubic, range: [0, 1], mean: [0.4, 0.5, 0.6], std: 0.2}
nodes:
  - {name: parts, op: conv, filters: 5, kernel: 1, stride: 2}
  - {name: indices, op: arg_max, axis: 1}
  - {name: one, op: reduce_mean, in: image, axes: [1]}
  - {op: global_avg_pool, in: parts}
  - {name: classes, op: flatten}
outputs:
  parts: {mask: {layout: nchw}}
  indices: {mask: true}
  matte: {from: one, mask: {threshold: 0.5, activation: sigmoid}}
  depth: {from: one, picture: {range: auto}}
  image: {picture: {range: [-1, 1], mean: 0.5, std: 2, color: bgr}}
  classes: {softmax: true, labels: [a, b, c, d, e]}
