# Every way to decode boxes.
format: 1
inputs:
  image: {shape: [1, 3, 16, 16], image: {fit: letterbox, fill: 114}}
  rows: {shape: [1, 21, 7]}
  columns: {shape: [1, 7, 9]}
  six: {shape: [1, 5, 6]}
  four: {shape: [1, 8, 4]}
  scores: {shape: [1, 8, 3]}
  best: {shape: [1, 8]}
  indices: {shape: [1, 8]}
  count: {shape: [1]}
  cells: {shape: [1, 27, 6]}
constants:
  anchors: {shape: [8, 4], value: 0.5}
outputs:
  a: {from: six, boxes: {max_detections: 3, iou: 0.3, per_class: false}, labels: [cat, dog]}
  b: {from: rows, boxes: {decode: centers, activation: softmax, background: -1, units: normalized}}
  c: {from: rows, boxes: {decode: yolov5, extras: 1, threshold: 0.1}}
  d: {from: columns, boxes: {decode: yolov8, activation: sigmoid}}
  e: {from: rows, boxes: {decode: yolox, strides: [4, 8, 16]}}
  f: {from: four, boxes: {decode: ssd, scores: scores, anchors: anchors, scales: [10, 10, 5, 5]}}
  g: {from: four, boxes: {decode: mediapipe, scores: scores, strides: [8]}}
  h: {from: four, boxes: {scores: best, classes: indices, count: count, order: yx}}
  i: {from: cells, boxes: {decode: ssd, strides: [8, 16], anchor_sizes: [0.2, 0.9],
                           aspect_ratios: [1, 2, 0.5, 3, 0.3, 4, 0.25, 5, 0.2, 6, 0.1, 7, 8, 9]}}
