# EfficientNet-B0 (Tan and Le, 2019), for ImageNet.
# Nodes are named as in torchvision. To save its checkpoint beside this file, in Python:
#
#     model = torchvision.models.efficientnet_b0(weights="IMAGENET1K_V1")
#     safetensors.torch.save_model(model, "efficientnet_b0.safetensors")
#
# fetch: imagenet.txt from microsoft/resnet-50/config.json
format: 1
weights: efficientnet_b0.safetensors

inputs:
  image:
    shape: [batch, 3, 224, 224]
    image: {fit: crop, resize: 256, filter: bicubic,
            mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}

blocks:
  unit:
    params: [width, kernel: 1, stride: 1, groups: 1, linear: false]
    nodes:
      - {name: "0", op: conv, filters: $width, kernel: $kernel, stride: $stride, groups: $groups,
         pad: half, bias: false}
      - {name: "1", op: batch_norm}
      - {op: silu, unless: $linear}

  # Scales each channel by a gate that sees the whole picture.
  excite:
    params: [squeeze, width]
    nodes:
      - {op: global_avg_pool}
      - {name: fc1, op: conv, filters: $squeeze, kernel: 1, activation: silu}
      - {name: fc2, op: conv, filters: $width, kernel: 1, activation: sigmoid}
      - {op: mul, in: [input, fc2]}

  # Widen to `hidden` channels, filter each by itself, gate them, and narrow.
  mbconv:
    params: [hidden, squeeze, width, kernel, stride: 1, add: false]
    nodes:
      - {name: block.0, op: unit, width: $hidden}
      - {name: block.1, op: unit, width: $hidden, groups: $hidden, kernel: $kernel, stride: $stride}
      - {name: block.2, op: excite, squeeze: $squeeze, width: $hidden}
      - {name: block.3, op: unit, width: $width, linear: true}
      - {op: add, in: [block.3, input], when: $add}

nodes:
  - {name: features.0, op: unit, width: 32, kernel: 3, stride: 2}
  - {name: features.1.0.block.0, op: unit, width: 32, groups: 32, kernel: 3}
  - {name: features.1.0.block.1, op: excite, squeeze: 8, width: 32}
  - {name: features.1.0.block.2, op: unit, width: 16, linear: true}
  - {name: features.2.0, op: mbconv, hidden: 96, squeeze: 4, width: 24, kernel: 3, stride: 2}
  - {name: features.2.1, op: mbconv, hidden: 144, squeeze: 6, width: 24, kernel: 3, add: true}
  - {name: features.3.0, op: mbconv, hidden: 144, squeeze: 6, width: 40, kernel: 5, stride: 2}
  - {name: features.3.1, op: mbconv, hidden: 240, squeeze: 10, width: 40, kernel: 5, add: true}
  - {name: features.4.0, op: mbconv, hidden: 240, squeeze: 10, width: 80, kernel: 3, stride: 2}
  - {name: features.4, op: mbconv, hidden: 480, squeeze: 20, width: 80, kernel: 3, add: true,
     first: 1, repeat: 2}
  - {name: features.5.0, op: mbconv, hidden: 480, squeeze: 20, width: 112, kernel: 5}
  - {name: features.5, op: mbconv, hidden: 672, squeeze: 28, width: 112, kernel: 5, add: true,
     first: 1, repeat: 2}
  - {name: features.6.0, op: mbconv, hidden: 672, squeeze: 28, width: 192, kernel: 5, stride: 2}
  - {name: features.6, op: mbconv, hidden: 1152, squeeze: 48, width: 192, kernel: 5, add: true,
     first: 1, repeat: 3}
  - {name: features.7.0, op: mbconv, hidden: 1152, squeeze: 48, width: 320, kernel: 3}
  - {name: features.8, op: unit, width: 1280}
  - {op: global_avg_pool}
  - {op: flatten}
  - {name: classifier.1, op: fully_connected, units: 1000}

outputs:
  logits: {from: classifier.1, labels: imagenet.txt, softmax: true}
