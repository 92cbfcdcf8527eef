# A model of the first release, which every later one must run with the same results. Never edit it.
# The comments work out what it gives for the picture [[1, 2, 3, 4], [5, 6, 7, 8]].
format: 1
weights: model.safetensors

inputs:
  image: # [[0, 2, 4, 6], [8, 10, 12, 14], [0, 0, 0, 0], [0, 0, 0, 0]]
    shape: [batch, 1, side, side]
    type: f32
    defaults: {side: 4}
    image:
      fit: letterbox
      align: top_left
      fill: 1
      filter: nearest
      like: opencv
      color: gray
      layout: nchw
      alpha: drop
      exif: false
      range: [0, 1020]
      mean: 4
      std: 2

constants:
  swap: {value: [[0, 1], [1, 0]]}
  rows: {shape: [2, 2], type: i8, scale: rows.scales, axis: 0, value: [1, 2, 3, -4]}
  rows.scales: {shape: [2]} # [0.5, 2]
  left: &bytes {shape: [2, 2], type: u8, scale: 1, zero_point: 1, value: [2, 3, 4, 5]}
  right: {<<: *bytes, zero_point: 0}
  tens: {shape: [2, 2], type: i32, value: 10}
  corners: {value: [[[0, 0, 2, 1], [1, 0, 4, 2], [0, 0, 2, 1]]]}
  confidences: {value: [[[0.125, 0.75, 0], [0, 0.125, 0.5], [0, 0.625, 0]]]}

blocks:
  unit:
    params: [width, stride: 1, finish: identity, plain: true]
    nodes:
      - {name: conv, op: conv, filters: $width, kernel: [2, 2], stride: $stride, pad: same}
      - {name: bn, op: batch_norm, epsilon: 1, unless: $plain}
      - {op: neg, when: $plain}
      - {op: $finish}
  sum_and_gap:
    inputs: [a, b]
    constants: {bonus: {value: 100}}
    nodes:
      - {name: sum, op: add, in: [a, b]}
      - {name: gap, op: sub, in: [a, b]}
      - {name: more, op: add, in: [sum, bonus]}
    outputs: [more, gap]
  shrink: {nodes: [{op: max_pool, in: image, kernel: 2}]}
  keep: {outputs: [image]}

nodes:
  # stem.conv is [20, 36, 0, 0] and [-9, -9, 1, 1]; stem is [10, 18, 0, 0] and [0, 0, 5, 5].
  - {name: stem, op: unit, width: 2, stride: 2, finish: relu, plain: false}
  - {name: grown, op: mul, in: [stem, {value: 2}], repeat: 2, first: 1}
  - {op: global_avg_pool, backend: reference}
  - {name: features, op: reshape, shape: [batch, -1]} # [28, 10]
  - {name: fc, op: fully_connected, units: 3, bias: false} # [28, 10, 18]
  - {name: crossed, op: fully_connected, in: [features, swap, ~, features]} # [38, 38]
  - {name: [first, ~, last], op: split, in: fc, axis: 1}
  - {name: [total, lead], op: sum_and_gap, in: [first, last]} # 146 and 10
  - {name: steps, op: quantize, in: fc, out: {type: i8, scale: 4, zero_point: -3}} # ties to even
  - {name: real_rows, op: dequantize, in: rows, out: {shape: [2, 2]}} # [0.5, 1, 6, -8]
  - {name: products, op: gemm_lowp, in: [left, right], accumulate: tens} # [20, 23, 32, 39]

  - {name: height, op: shape, in: image, start: 2, end: 3}
  - {name: is_tall, op: greater, in: [height, {value: 3}]}
  - {name: sized, op: if, in: is_tall, then: shrink, else: keep} # [[10, 14], [0, 0]]
  - {name: extents, op: shape, in: features}
  - {name: spread, op: expand, in: lead, shape: {from: extents}} # [10, 10]

outputs:
  scores: {from: fc, labels: labels.txt, softmax: true}
  objects:
    from: corners
    labels: [nothing, cup, plate]
    boxes: {decode: corners, units: pixels, scores: confidences, background: 0, iou: 0.5}
  parts: {from: image, mask: {decode: scores, threshold: 5}}
  painting: {from: sized, picture: {color: gray, range: [0, 255]}}
  inner: stem.conv
  halfway: grown.1
  crossed: crossed
  total: total
  steps: steps
  real_rows: real_rows
  products: products
  spread: spread
