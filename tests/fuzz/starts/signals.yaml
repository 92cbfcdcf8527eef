# Transforms, scans, determinants and bits, in several types.
format: 1
inputs:
  x: {shape: [1, 6, 6, 1]}
constants:
  corners: {value: [[0, 0, 3, 4]], type: f32}
  images: {value: [0], type: i32}
  count: {value: 3, type: u8}
nodes:
  - {name: spectrum, op: fft, in: x, axis: 1, length: 47, onesided: true}
  - {op: fft, length: 5}
  - {name: signal, op: fft, axis: 1, length: 7, inverse: true, onesided: true}
  - {name: pooled, op: roi_pool, in: [spectrum, corners, images], size: 2}
  - {name: squares, op: squeeze, in: x, axes: [3]}
  - {name: folded, op: col2im, size: [4, 3], kernel: [2, 1], stride: [2, 1]}
  - {op: cast, in: squares, to: f64}
  - {op: log_cumsum_exp, axis: 1, reverse: true}
  - {op: ensure_shape, shape: [-1, 6, 6]}
  - {name: volumes, op: det}
  - {name: bytes, op: bitcast, in: squares, to: u8}
  - {op: shift_right, in: [bytes, count]}
  - {op: bitcast, to: i32}
  - {name: products, op: cumprod, axis: 2}
outputs: [signal, pooled, folded, volumes, products]
