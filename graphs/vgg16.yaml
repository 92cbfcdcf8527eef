# VGG-16 (Simonyan and Zisserman, 2014), for ImageNet.
# Nodes are named as in torchvision. To save its checkpoint beside this file, in Python:
#
#     model = torchvision.models.vgg16(weights="IMAGENET1K_V1")
#     safetensors.torch.save_model(model, "vgg16.safetensors")
#
# fetch: imagenet.txt from microsoft/resnet-50/config.json
format: 1
weights: vgg16.safetensors

inputs:
  image:
    shape: [batch, 3, 224, 224]
    image: {fit: crop, resize: 256, filter: bilinear,
            mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}

blocks:
  layer:
    params: [id, width]
    nodes:
      - {name: $id, op: conv, filters: $width, kernel: 3, pad: 1, activation: relu}

# torchvision counts each activation, pooling and dropout as a layer, so the numbers have gaps.
nodes:
  - {op: layer, id: features.0, width: 64}
  - {op: layer, id: features.2, width: 64}
  - {op: max_pool, kernel: 2, stride: 2}
  - {op: layer, id: features.5, width: 128}
  - {op: layer, id: features.7, width: 128}
  - {op: max_pool, kernel: 2, stride: 2}
  - {op: layer, id: features.10, width: 256}
  - {op: layer, id: features.12, width: 256}
  - {op: layer, id: features.14, width: 256}
  - {op: max_pool, kernel: 2, stride: 2}
  - {op: layer, id: features.17, width: 512}
  - {op: layer, id: features.19, width: 512}
  - {op: layer, id: features.21, width: 512}
  - {op: max_pool, kernel: 2, stride: 2}
  - {op: layer, id: features.24, width: 512}
  - {op: layer, id: features.26, width: 512}
  - {op: layer, id: features.28, width: 512}
  - {op: max_pool, kernel: 2, stride: 2}
  - {op: flatten}
  - {name: classifier.0, op: fully_connected, units: 4096, activation: relu}
  - {name: classifier.3, op: fully_connected, units: 4096, activation: relu}
  - {name: classifier.6, op: fully_connected, units: 1000}

outputs:
  logits: {from: classifier.6, labels: imagenet.txt, softmax: true}
