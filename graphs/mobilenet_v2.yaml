# MobileNetV2 (Sandler et al., 2018), for ImageNet.
# Nodes are named as in torchvision. To save its checkpoint beside this file, in Python:
#
#     model = torchvision.models.mobilenet_v2(weights="IMAGENET1K_V2")
#     safetensors.torch.save_model(model, "mobilenet_v2.safetensors")
#
# fetch: imagenet.txt from microsoft/resnet-50/config.json
format: 1
weights: mobilenet_v2.safetensors

inputs:
  image:
    shape: [batch, 3, 224, 224]
    image: {fit: crop, resize: 232, filter: bilinear,
            mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}

blocks:
  unit:
    params: [width, kernel: 1, stride: 1, groups: 1]
    nodes:
      - {name: "0", op: conv, filters: $width, kernel: $kernel, stride: $stride, groups: $groups,
         pad: half, bias: false}
      - {name: "1", op: batch_norm}
      - {op: relu6}

  # Widen to `hidden` channels, filter each by itself, and narrow with no activation.
  inverted:
    params: [hidden, width, stride: 1, residual: false]
    nodes:
      - {name: conv.0, op: unit, width: $hidden}
      - {name: conv.1, op: unit, width: $hidden, groups: $hidden, kernel: 3, stride: $stride}
      - {name: conv.2, op: conv, filters: $width, kernel: 1, bias: false}
      - {name: conv.3, op: batch_norm}
      - {op: add, in: [conv.3, input], when: $residual}

nodes:
  - {name: features.0, op: unit, width: 32, kernel: 3, stride: 2}
  - {name: features.1.conv.0, op: unit, width: 32, groups: 32, kernel: 3}
  - {name: features.1.conv.1, op: conv, filters: 16, kernel: 1, bias: false}
  - {name: features.1.conv.2, op: batch_norm}
  - {name: features.2, op: inverted, hidden: 96, width: 24, stride: 2}
  - {name: features.3, op: inverted, hidden: 144, width: 24, residual: true}
  - {name: features.4, op: inverted, hidden: 144, width: 32, stride: 2}
  - {name: features, first: 5, repeat: 2, op: inverted, hidden: 192, width: 32, residual: true}
  - {name: features.7, op: inverted, hidden: 192, width: 64, stride: 2}
  - {name: features, first: 8, repeat: 3, op: inverted, hidden: 384, width: 64, residual: true}
  - {name: features.11, op: inverted, hidden: 384, width: 96}
  - {name: features, first: 12, repeat: 2, op: inverted, hidden: 576, width: 96, residual: true}
  - {name: features.14, op: inverted, hidden: 576, width: 160, stride: 2}
  - {name: features, first: 15, repeat: 2, op: inverted, hidden: 960, width: 160, residual: true}
  - {name: features.17, op: inverted, hidden: 960, width: 320}
  - {name: features.18, op: unit, width: 1280}
  - {op: global_avg_pool}
  - {op: flatten}
  - {name: classifier.1, op: fully_connected, units: 1000}

outputs:
  logits: {from: classifier.1, labels: imagenet.txt, softmax: true}
