# The decoder of Whisper-tiny (Radford et al., 2022). A run takes the outputs of whisper_encoder.yaml
# and the tokens that follow those of earlier runs, and gives the logits of the next. It has room for
# 448 tokens between resets. Nodes are named as in transformers.
#
# fetch: whisper.safetensors from openai/whisper-tiny/model.safetensors
# fetch: whisper_tokenizer.json from openai/whisper-tiny/tokenizer.json
# fetch: whisper_generation.json from openai/whisper-tiny/generation_config.json
format: 1
weights: whisper.safetensors
unused: [model.encoder.*, "*.encoder_attn.[kv]_proj.*"]

inputs:
  input_ids: {shape: [batch, tokens], type: i64, defaults: {batch: 1, tokens: 1}}
  # By their prefixes, each layer finds its own as k_proj and v_proj.
  model.decoder.layers.0.encoder_attn.k_proj: &sound {shape: [batch, 1500, 384]}
  model.decoder.layers.0.encoder_attn.v_proj: *sound
  model.decoder.layers.1.encoder_attn.k_proj: *sound
  model.decoder.layers.1.encoder_attn.v_proj: *sound
  model.decoder.layers.2.encoder_attn.k_proj: *sound
  model.decoder.layers.2.encoder_attn.v_proj: *sound
  model.decoder.layers.3.encoder_attn.k_proj: *sound
  model.decoder.layers.3.encoder_attn.v_proj: *sound

constants:
  model.decoder.embed_tokens.weight: {shape: [51865, 384]}
  model.decoder.embed_positions.weight: {shape: [448, 384]}

state:
  seen: {shape: [1], type: i64, next: total}

blocks:
  self_attention:
    params: [width]
    state:
      past_keys: {shape: [batch, past, $width], next: keys}
      past_values: {shape: [batch, past, $width], next: values}
    nodes:
      - {name: q_proj, op: fully_connected, in: input, units: $width}
      - {name: k_proj, op: fully_connected, in: input, units: $width, bias: false}
      - {name: v_proj, op: fully_connected, in: input, units: $width}
      - {name: keys, op: concat, in: [past_keys, k_proj], axis: 1}
      - {name: values, op: concat, in: [past_values, v_proj], axis: 1}
      - {op: attention, in: [q_proj, keys, values], heads: $width/64, causal: true, align: bottom_right}
      - {name: out_proj, op: fully_connected, units: $width}
  cross_attention:
    params: [width]
    nodes:
      - {name: q_proj, op: fully_connected, units: $width}
      - {op: attention, in: [q_proj, k_proj, v_proj], heads: $width/64}
      - {name: out_proj, op: fully_connected, units: $width}
  layer:
    params: [width]
    nodes:
      - {name: self_attn_layer_norm, op: layer_norm}
      - {name: self_attn, op: self_attention, width: $width}
      - {name: mixed, op: add, in: [self_attn, input]}
      - {name: encoder_attn_layer_norm, op: layer_norm}
      - {name: encoder_attn, op: cross_attention, width: $width}
      - {name: heard, op: add, in: [encoder_attn, mixed]}
      - {name: final_layer_norm, op: layer_norm}
      - {name: fc1, op: fully_connected, units: $width*4}
      - {op: gelu}
      - {name: fc2, op: fully_connected, units: $width}
      - {op: add, in: [fc2, heard]}

nodes:
  - {name: count, op: shape, in: input_ids, start: 1}
  - {name: total, op: add, in: [seen, count]}
  - {name: offsets, op: range, in: count, limit: {from: count}}
  - {name: positions, op: add, in: [offsets, seen]}
  - {name: places, op: gather, in: [model.decoder.embed_positions.weight, positions]}
  - {name: words, op: gather, in: [model.decoder.embed_tokens.weight, input_ids], negative_indices: false}
  - {op: add, in: [words, places]}
  - {name: model.decoder.layers, op: layer, width: 384, repeat: 4}
  - {name: last, op: gather, in: [model.decoder.layers, {value: -1, type: i64}], axis: 1}
  - {name: model.decoder.layer_norm, op: layer_norm}
  - {name: logits, op: fully_connected, in: [model.decoder.layer_norm, model.decoder.embed_tokens.weight], bias: false}

outputs: [logits]
