# ViT-Small with patches of 16 (Dosovitskiy et al., 2020), a vision transformer, for ImageNet.
# Nodes are named as in timm. To save its checkpoint beside this file, in Python:
#
#     model = timm.create_model("vit_small_patch16_224.augreg_in21k_ft_in1k", pretrained=True)
#     safetensors.torch.save_model(model, "vit_small.safetensors")
#
# fetch: imagenet.txt from microsoft/resnet-50/config.json
format: 1
weights: vit_small.safetensors

inputs:
  image:
    shape: [batch, 3, 224, 224]
    image: {fit: crop, resize: 248, filter: bicubic, mean: 0.5, std: 0.5}

constants:
  cls_token: {shape: [1, 1, 384]}
  pos_embed: {shape: [1, 197, 384]}

blocks:
  # Attention mixes the tokens, then two layers work on each token by itself.
  encoder:
    nodes:
      - {name: norm1, op: layer_norm, epsilon: 1e-6}
      - {name: attn.qkv, op: fully_connected, units: 1152}
      - {op: attention, heads: 6}
      - {name: attn.proj, op: fully_connected, units: 384}
      - {name: mixed, op: add, in: [attn.proj, input]}
      - {name: norm2, op: layer_norm, epsilon: 1e-6}
      - {name: mlp.fc1, op: fully_connected, units: 1536}
      - {op: gelu}
      - {name: mlp.fc2, op: fully_connected, units: 384}
      - {op: add, in: [mlp.fc2, mixed]}

nodes:
  # A token for each of the 14 x 14 patches, after one that gathers the answer.
  - {name: patch_embed.proj, op: conv, filters: 384, kernel: 16, stride: 16}
  - {op: reshape, shape: [batch, 384, 196]}
  - {name: patches, op: transpose, perm: [0, 2, 1]}
  - {name: class, op: expand, in: cls_token, shape: [batch, 1, 384]}
  - {name: tokens, op: concat, in: [class, patches], axis: 1}
  - {op: add, in: [tokens, pos_embed]}
  - {name: blocks, op: encoder, repeat: 12}
  - {op: gather, in: [blocks, {value: 0, type: i64}], axis: 1}
  - {name: norm, op: layer_norm, epsilon: 1e-6}
  - {name: head, op: fully_connected, units: 1000}

outputs:
  logits: {from: head, labels: imagenet.txt, softmax: true}
