# SmolLM2-135M-Instruct (Allal et al., 2025), a Llama that chats. A run takes the tokens that follow
# those of earlier runs, and gives the logits of the next. Nodes are named as in transformers.
#
# fetch: smollm2.safetensors from HuggingFaceTB/SmolLM2-135M-Instruct/model.safetensors
# fetch: smollm2_tokenizer.json from HuggingFaceTB/SmolLM2-135M-Instruct/tokenizer.json
format: 1
weights: smollm2.safetensors

inputs:
  input_ids: {shape: [batch, tokens], type: i64, defaults: {batch: 1, tokens: 1}}

constants:
  model.embed_tokens.weight: {shape: [49152, 576]}

state:
  seen: {shape: [1], next: total}

blocks:
  # 9 heads of 64 ask, and 3 answer from the cache, which each run lengthens.
  self_attention:
    state:
      past_keys: {shape: [batch, past, 192], next: keys}
      past_values: {shape: [batch, past, 192], next: values}
    nodes:
      - {name: q_proj, op: fully_connected, in: input, units: 576, bias: false}
      - {name: k_proj, op: fully_connected, in: input, units: 192, bias: false}
      - {name: v_proj, op: fully_connected, in: input, units: 192, bias: false}
      - {name: query, op: rotary_embedding, in: [q_proj, cos, sin], heads: 9}
      - {name: key, op: rotary_embedding, in: [k_proj, cos, sin], heads: 3}
      - {name: keys, op: concat, in: [past_keys, key], axis: 1}
      - {name: values, op: concat, in: [past_values, v_proj], axis: 1}
      - {op: attention, in: [query, keys, values], heads: 9, causal: true, align: bottom_right}
      - {name: o_proj, op: fully_connected, units: 576, bias: false}
  swiglu:
    nodes:
      - {name: gate_proj, op: fully_connected, in: input, units: 1536, bias: false}
      - {name: up_proj, op: fully_connected, in: input, units: 1536, bias: false}
      - {name: gate, op: silu, in: gate_proj}
      - {op: mul, in: [gate, up_proj]}
      - {name: down_proj, op: fully_connected, units: 576, bias: false}
  layer:
    nodes:
      - {name: input_layernorm, op: rms_norm}
      - {name: self_attn, op: self_attention}
      - {name: mixed, op: add, in: [self_attn, input]}
      - {name: post_attention_layernorm, op: rms_norm}
      - {name: mlp, op: swiglu}
      - {op: add, in: [mlp, mixed]}

nodes:
  # Pair i of a head's 32 turns by its token's position times 100000 ^ (-i / 32).
  - {op: shape, in: input_ids, start: 1}
  - {name: count, op: cast, to: f32}
  - {name: total, op: add, in: [seen, count]}
  - {name: offsets, op: range, in: count, limit: {from: count}}
  - {op: add, in: [offsets, seen]}
  - {name: positions, op: unsqueeze, axes: 1}
  - {name: pairs, op: range, in: {value: 0.0}, limit: 32}
  - {name: exponents, op: div, in: [pairs, {value: -32}]}
  - {name: frequencies, op: pow, in: [{value: 100000}, exponents]}
  - {name: angles, op: mul, in: [positions, frequencies]}
  - {name: cos, op: cos, in: angles}
  - {name: sin, op: sin, in: angles}

  - {op: gather, in: [model.embed_tokens.weight, input_ids], negative_indices: false}
  - {name: model.layers, op: layer, repeat: 30}
  # Only the last token goes on. Without this node, every token has its logits.
  - {name: last, op: gather, in: [model.layers, {value: -1, type: i64}], axis: 1}
  - {name: model.norm, op: rms_norm}
  - {name: logits, op: fully_connected, in: [model.norm, model.embed_tokens.weight], bias: false}

outputs: [logits]
