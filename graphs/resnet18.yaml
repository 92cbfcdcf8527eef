# ResNet-18 (He, Zhang, Ren and Sun, 2015), which tells ImageNet's 1000 classes apart.
# Nodes are named as in PyTorch, so its checkpoints load as they are. To get one:
#
#     graphs/fetch resnet18
#
# fetch: resnet18.safetensors from timm/resnet18.a1_in1k/model.safetensors
# fetch: imagenet.txt from microsoft/resnet-50/config.json
format: 1
weights: resnet18.safetensors

inputs:
  image:
    shape: [batch, 3, 224, 224]
    image:
      fit: crop
      resize: 235
      filter: bicubic
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]

blocks:
  # Two convolutions and a shortcut. Where the shape changes, the shortcut is projected to match.
  basic:
    params: [width, stride: 1, project: false, shortcut: input]
    nodes:
      - {name: downsample.0, op: conv, when: $project, filters: $width, kernel: 1, stride: $stride,
         bias: false}
      - {name: downsample.1, op: batch_norm, when: $project}
      - {name: conv1, op: conv, in: input, filters: $width, kernel: 3, stride: $stride, pad: half,
         bias: false}
      - {name: bn1, op: batch_norm}
      - {op: relu}
      - {name: conv2, op: conv, filters: $width, kernel: 3, pad: half, bias: false}
      - {name: bn2, op: batch_norm}
      - {op: add, in: [bn2, $shortcut]}
      - {op: relu}

  # Half the height and width, more channels.
  stage:
    params: [width]
    nodes:
      - {name: "0", op: basic, width: $width, stride: 2, project: true, shortcut: downsample.1}
      - {name: "1", op: basic, width: $width}

nodes:
  - {name: conv1, op: conv, filters: 64, kernel: 7, stride: 2, pad: half, bias: false}
  - {name: bn1, op: batch_norm}
  - {op: relu}
  - {op: max_pool, kernel: 3, stride: 2, pad: 1}
  - {name: layer1, op: basic, width: 64, repeat: 2}
  - {name: layer2, op: stage, width: 128}
  - {name: layer3, op: stage, width: 256}
  - {name: layer4, op: stage, width: 512}
  - {op: global_avg_pool}
  - {op: flatten}
  - {name: fc, op: fully_connected, units: 1000}

outputs:
  logits: {from: fc, labels: imagenet.txt, softmax: true}
