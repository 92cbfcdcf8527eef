# SqueezeNet 1.1 (Iandola et al., 2016), for ImageNet.
# Nodes are named as in torchvision. To save its checkpoint beside this file, in Python:
#
#     model = torchvision.models.squeezenet1_1(weights="IMAGENET1K_V1")
#     safetensors.torch.save_model(model, "squeezenet1_1.safetensors")
#
# fetch: imagenet.txt from microsoft/resnet-50/config.json
format: 1
weights: squeezenet1_1.safetensors

inputs:
  image:
    shape: [batch, 3, 224, 224]
    image: {fit: crop, resize: 256, filter: bilinear,
            mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}

blocks:
  # Squeeze to few channels, then expand through two kernel sizes side by side.
  fire:
    params: [squeeze, expand]
    nodes:
      - {name: squeeze, op: conv, filters: $squeeze, kernel: 1, activation: relu}
      - {name: expand1x1, op: conv, filters: $expand, kernel: 1, activation: relu}
      - {name: expand3x3, op: conv, in: squeeze, filters: $expand, kernel: 3, pad: 1,
         activation: relu}
      - {op: concat, in: [expand1x1, expand3x3]}

nodes:
  - {name: features.0, op: conv, filters: 64, kernel: 3, stride: 2, activation: relu}
  - {op: max_pool, kernel: 3, stride: 2, ceil_mode: true}
  - {name: features, op: fire, first: 3, repeat: 2, squeeze: 16, expand: 64}
  - {op: max_pool, kernel: 3, stride: 2, ceil_mode: true}
  - {name: features, op: fire, first: 6, repeat: 2, squeeze: 32, expand: 128}
  - {op: max_pool, kernel: 3, stride: 2, ceil_mode: true}
  - {name: features, op: fire, first: 9, repeat: 2, squeeze: 48, expand: 192}
  - {name: features, op: fire, first: 11, repeat: 2, squeeze: 64, expand: 256}
  - {name: classifier.1, op: conv, filters: 1000, kernel: 1, activation: relu}
  - {op: global_avg_pool}
  - {name: scores, op: flatten}

outputs:
  logits: {from: scores, labels: imagenet.txt, softmax: true}
