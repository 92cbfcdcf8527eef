# ResNet-50 (He, Zhang, Ren and Sun, 2015), with the stride on the 3x3 convolutions, for ImageNet.
# Nodes are named as in timm and torchvision. To get timm's checkpoint:
#
#     graphs/fetch resnet50
#
# fetch: resnet50.safetensors from timm/resnet50.a1_in1k/model.safetensors
# fetch: imagenet.txt from microsoft/resnet-50/config.json
format: 1
weights: resnet50.safetensors

inputs:
  image:
    shape: [batch, 3, 224, 224]
    image: {fit: crop, resize: 235, filter: bicubic,
            mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}

blocks:
  # Narrow to `hidden` channels, convolve, widen, and add the shortcut.
  bottleneck:
    params: [hidden, width, stride: 1, project: false]
    nodes:
      - {name: downsample.0, op: conv, when: $project, filters: $width, kernel: 1, stride: $stride,
         bias: false}
      - {name: downsample.1, op: batch_norm, when: $project}
      - {name: conv1, op: conv, in: input, filters: $hidden, kernel: 1, bias: false}
      - {name: bn1, op: batch_norm}
      - {op: relu}
      - {name: conv2, op: conv, filters: $hidden, kernel: 3, stride: $stride, pad: 1, bias: false}
      - {name: bn2, op: batch_norm}
      - {op: relu}
      - {name: conv3, op: conv, filters: $width, kernel: 1, bias: false}
      - {name: bn3, op: batch_norm}
      - {op: add, in: [bn3, downsample.1]}
      - {op: relu}

  # One bottleneck that changes the shape, and `more` that keep it.
  stage:
    params: [hidden, width, more, stride: 2]
    nodes:
      - {name: "0", op: bottleneck, hidden: $hidden, width: $width, stride: $stride, project: true}
      - {op: bottleneck, hidden: $hidden, width: $width, repeat: $more, first: 1}

nodes:
  - {name: conv1, op: conv, filters: 64, kernel: 7, stride: 2, pad: 3, bias: false}
  - {name: bn1, op: batch_norm}
  - {op: relu}
  - {op: max_pool, kernel: 3, stride: 2, pad: 1}
  - {name: layer1, op: stage, hidden: 64, width: 256, more: 2, stride: 1}
  - {name: layer2, op: stage, hidden: 128, width: 512, more: 3}
  - {name: layer3, op: stage, hidden: 256, width: 1024, more: 5}
  - {name: layer4, op: stage, hidden: 512, width: 2048, more: 2}
  - {op: global_avg_pool}
  - {op: flatten}
  - {name: fc, op: fully_connected, units: 1000}

outputs:
  logits: {from: fc, labels: imagenet.txt, softmax: true}
