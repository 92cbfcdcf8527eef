# ShuffleNet V2 1.0x (Ma, Zhang, Zheng and Sun, 2018), for ImageNet.
# Nodes are named as in torchvision. To save its checkpoint beside this file, in Python:
#
#     model = torchvision.models.shufflenet_v2_x1_0(weights="IMAGENET1K_V1")
#     safetensors.torch.save_model(model, "shufflenet_v2.safetensors")
#
# fetch: imagenet.txt from microsoft/resnet-50/config.json
format: 1
weights: shufflenet_v2.safetensors

inputs:
  image:
    shape: [batch, 3, 224, 224]
    image: {fit: crop, resize: 256, filter: bilinear,
            mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}

blocks:
  branch:
    params: [half, stride: 1]
    nodes:
      - {name: "0", op: conv, filters: $half, kernel: 1, bias: false}
      - {name: "1", op: batch_norm}
      - {op: relu}
      - {name: "3", op: conv, filters: $half, groups: $half, kernel: 3, stride: $stride, pad: 1,
         bias: false}
      - {name: "4", op: batch_norm}
      - {name: "5", op: conv, filters: $half, kernel: 1, bias: false}
      - {name: "6", op: batch_norm}
      - {op: relu}

  # Half of the channels go through the branch, and then the halves are interleaved.
  unit:
    params: [half]
    nodes:
      - {name: [kept, changed], op: split}
      - {name: branch2, op: branch, in: changed, half: $half}
      - {op: concat, in: [kept, branch2]}
      - {op: channel_shuffle, groups: 2}

  # Two strided branches take `channels` to twice `half`, and `units` follow.
  stage:
    params: [channels, half, units]
    nodes:
      - {name: 0.branch1.0, op: conv, filters: $channels, groups: $channels, kernel: 3, stride: 2,
         pad: 1, bias: false}
      - {name: 0.branch1.1, op: batch_norm}
      - {name: 0.branch1.2, op: conv, filters: $half, kernel: 1, bias: false}
      - {name: 0.branch1.3, op: batch_norm}
      - {name: 0.branch1, op: relu}
      - {name: 0.branch2, op: branch, in: input, half: $half, stride: 2}
      - {op: concat, in: [0.branch1, 0.branch2]}
      - {op: channel_shuffle, groups: 2}
      - {op: unit, half: $half, repeat: $units, first: 1}

nodes:
  - {name: conv1.0, op: conv, filters: 24, kernel: 3, stride: 2, pad: 1, bias: false}
  - {name: conv1.1, op: batch_norm}
  - {op: relu}
  - {op: max_pool, kernel: 3, stride: 2, pad: 1}
  - {name: stage2, op: stage, channels: 24, half: 58, units: 3}
  - {name: stage3, op: stage, channels: 116, half: 116, units: 7}
  - {name: stage4, op: stage, channels: 232, half: 232, units: 3}
  - {name: conv5.0, op: conv, filters: 1024, kernel: 1, bias: false}
  - {name: conv5.1, op: batch_norm}
  - {op: relu}
  - {op: global_avg_pool}
  - {op: flatten}
  - {name: fc, op: fully_connected, units: 1000}

outputs:
  logits: {from: fc, labels: imagenet.txt, softmax: true}
