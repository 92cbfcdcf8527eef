# Tells ten kinds of clothing apart in small grey pictures. train.py makes the weights.
format: 1
weights: fashion.safetensors

inputs:
  picture:
    shape: [batch, 1, 28, 28]
    image: {mean: [0.286], std: [0.353]}

blocks:
  layer:
    params: [width]
    nodes:
      - {name: conv, op: conv, filters: $width, kernel: 3, pad: 1, bias: false}
      - {name: norm, op: batch_norm}

  residual:
    params: [width]
    nodes:
      - {name: first, op: layer, width: $width}
      - {op: relu}
      - {name: second, op: layer, width: $width}
      - {op: add, in: [second, input]}
      - {op: relu}

nodes:
  - {name: stem, op: layer, width: 24}
  - {op: relu}
  - {op: max_pool, kernel: 2}
  - {name: fine, op: residual, width: 24}
  - {op: max_pool, kernel: 2}
  - {name: widen, op: layer, width: 48}
  - {op: relu}
  - {name: coarse, op: residual, width: 48}
  - {op: global_avg_pool}
  - {op: flatten}
  - {name: classifier, op: fully_connected, units: 10}

outputs:
  clothing: {from: classifier, labels: labels.txt, softmax: true}
