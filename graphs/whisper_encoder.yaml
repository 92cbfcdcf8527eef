# The encoder of Whisper-tiny (Radford et al., 2022). From the output of whisper_features.yaml it
# makes the keys and values that each layer of whisper_decoder.yaml attends to, so that those are
# computed once for all tokens. Nodes are named as in transformers.
#
# fetch: whisper.safetensors from openai/whisper-tiny/model.safetensors
format: 1
weights: whisper.safetensors
unused: model.decoder.*

inputs:
  input_features: {shape: [batch, 80, 3000]}

constants:
  model.encoder.embed_positions.weight: {shape: [1500, 384]}

blocks:
  layer:
    params: [width]
    nodes:
      - {name: self_attn_layer_norm, op: layer_norm}
      - {name: self_attn.q_proj, op: fully_connected, in: self_attn_layer_norm, units: $width}
      - {name: self_attn.k_proj, op: fully_connected, in: self_attn_layer_norm, units: $width, bias: false}
      - {name: self_attn.v_proj, op: fully_connected, in: self_attn_layer_norm, units: $width}
      - {op: attention, in: [self_attn.q_proj, self_attn.k_proj, self_attn.v_proj], heads: $width/64}
      - {name: self_attn.out_proj, op: fully_connected, units: $width}
      - {name: mixed, op: add, in: [self_attn.out_proj, input]}
      - {name: final_layer_norm, op: layer_norm}
      - {name: fc1, op: fully_connected, units: $width*4}
      - {op: gelu}
      - {name: fc2, op: fully_connected, units: $width}
      - {op: add, in: [fc2, mixed]}
  for_the_decoder:
    params: [width]
    nodes:
      - {name: encoder_attn.k_proj, op: fully_connected, in: input, units: $width, bias: false}
      - {name: encoder_attn.v_proj, op: fully_connected, in: input, units: $width}
    outputs: [input]

nodes:
  - {name: model.encoder.conv1, op: conv, filters: 384, kernel: 3, pad: 1}
  - {op: gelu}
  - {name: model.encoder.conv2, op: conv, filters: 384, kernel: 3, pad: 1, stride: 2}
  - {op: gelu}
  - {name: frames, op: transpose, perm: [0, 2, 1]}
  - {op: add, in: [frames, model.encoder.embed_positions.weight]}
  - {name: model.encoder.layers, op: layer, width: 384, repeat: 4}
  - {name: model.encoder.layer_norm, op: layer_norm}
  - {name: model.decoder.layers, op: for_the_decoder, width: 384, repeat: 4}

outputs:
  - model.decoder.layers.0.encoder_attn.k_proj
  - model.decoder.layers.0.encoder_attn.v_proj
  - model.decoder.layers.1.encoder_attn.k_proj
  - model.decoder.layers.1.encoder_attn.v_proj
  - model.decoder.layers.2.encoder_attn.k_proj
  - model.decoder.layers.2.encoder_attn.v_proj
  - model.decoder.layers.3.encoder_attn.k_proj
  - model.decoder.layers.3.encoder_attn.v_proj
