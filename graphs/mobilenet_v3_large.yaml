# MobileNetV3-Large (Howard et al., 2019), for ImageNet.
# Nodes are named as in torchvision. To save its checkpoint beside this file, in Python:
#
#     model = torchvision.models.mobilenet_v3_large(weights="IMAGENET1K_V2")
#     safetensors.torch.save_model(model, "mobilenet_v3_large.safetensors")
#
# fetch: imagenet.txt from microsoft/resnet-50/config.json
format: 1
weights: mobilenet_v3_large.safetensors

inputs:
  image:
    shape: [batch, 3, 224, 224]
    image: {fit: crop, resize: 232, filter: bilinear,
            mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}

blocks:
  unit:
    params: [width, act, kernel: 1, stride: 1, groups: 1]
    nodes:
      - {name: "0", op: conv, filters: $width, kernel: $kernel, stride: $stride, groups: $groups,
         pad: half, bias: false}
      - {name: "1", op: batch_norm, epsilon: 0.001}
      - {op: $act}

  # Widen to `hidden` channels, filter each by itself, and narrow with no activation.
  plain:
    params: [hidden, width, act: hard_swish, stride: 1, add: false]
    nodes:
      - {name: block.0, op: unit, width: $hidden, act: $act}
      - {name: block.1, op: unit, width: $hidden, act: $act, groups: $hidden, kernel: 3,
         stride: $stride}
      - {name: block.2, op: unit, width: $width, act: identity}
      - {op: add, in: [block.2, input], when: $add}

  # The same, with each hidden channel scaled by a gate that sees the whole picture.
  gated:
    params: [hidden, squeeze, width, act: hard_swish, kernel: 5, stride: 1, add: false]
    nodes:
      - {name: block.0, op: unit, width: $hidden, act: $act}
      - {name: block.1, op: unit, width: $hidden, act: $act, groups: $hidden, kernel: $kernel,
         stride: $stride}
      - {op: global_avg_pool}
      - {name: block.2.fc1, op: conv, filters: $squeeze, kernel: 1, activation: relu}
      - {name: block.2.fc2, op: conv, filters: $hidden, kernel: 1}
      - {name: gate, op: hard_sigmoid, alpha: 0.16666667}
      - {op: mul, in: [block.1, gate]}
      - {name: block.3, op: unit, width: $width, act: identity}
      - {op: add, in: [block.3, input], when: $add}

nodes:
  - {name: features.0, op: unit, width: 16, act: hard_swish, kernel: 3, stride: 2}
  - {name: features.1.block.0, op: unit, width: 16, act: relu, kernel: 3, groups: 16}
  - {name: features.1.block.1, op: unit, width: 16, act: identity}
  - {op: add, in: [features.1.block.1, features.0]}
  - {name: features.2, op: plain, hidden: 64, width: 24, act: relu, stride: 2}
  - {name: features.3, op: plain, hidden: 72, width: 24, act: relu, add: true}
  - {name: features.4, op: gated, hidden: 72, squeeze: 24, width: 40, act: relu, stride: 2}
  - {name: features.5, op: gated, hidden: 120, squeeze: 32, width: 40, act: relu, add: true}
  - {name: features.6, op: gated, hidden: 120, squeeze: 32, width: 40, act: relu, add: true}
  - {name: features.7, op: plain, hidden: 240, width: 80, stride: 2}
  - {name: features.8, op: plain, hidden: 200, width: 80, add: true}
  - {name: features.9, op: plain, hidden: 184, width: 80, add: true}
  - {name: features.10, op: plain, hidden: 184, width: 80, add: true}
  - {name: features.11, op: gated, hidden: 480, squeeze: 120, width: 112, kernel: 3}
  - {name: features.12, op: gated, hidden: 672, squeeze: 168, width: 112, kernel: 3, add: true}
  - {name: features.13, op: gated, hidden: 672, squeeze: 168, width: 160, stride: 2}
  - {name: features.14, op: gated, hidden: 960, squeeze: 240, width: 160, add: true}
  - {name: features.15, op: gated, hidden: 960, squeeze: 240, width: 160, add: true}
  - {name: features.16, op: unit, width: 960, act: hard_swish}
  - {op: global_avg_pool}
  - {op: flatten}
  - {name: classifier.0, op: fully_connected, units: 1280, activation: hard_swish}
  - {name: classifier.3, op: fully_connected, units: 1000}

outputs:
  logits: {from: classifier.3, labels: imagenet.txt, softmax: true}
