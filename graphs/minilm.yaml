# all-MiniLM-L6-v2 (Wang et al., 2020; sentence-transformers), a BERT that gives each sentence a
# vector of length 1. Nodes are named as in transformers.
#
# fetch: minilm.safetensors from sentence-transformers/all-MiniLM-L6-v2/model.safetensors
# fetch: minilm_tokenizer.json from sentence-transformers/all-MiniLM-L6-v2/tokenizer.json
format: 1
weights: minilm.safetensors
unused: [pooler.*, embeddings.position_ids]

inputs:
  input_ids: {shape: [batch, tokens], type: i64, defaults: {batch: 1, tokens: 16}}
  attention_mask: {shape: [batch, tokens], type: i64} # 1 for a token, and 0 for padding

constants:
  embeddings.word_embeddings.weight: {shape: [30522, 384]}
  embeddings.position_embeddings.weight: {shape: [512, 384]}
  embeddings.token_type_embeddings.weight: {shape: [2, 384]}

blocks:
  # Each half of a layer ends so.
  add_and_norm:
    params: [width]
    inputs: [x, residual]
    nodes:
      - {name: dense, op: fully_connected, units: $width}
      - {op: add, in: [dense, residual]}
      - {name: LayerNorm, op: layer_norm, epsilon: 1e-12}
  self_attention:
    params: [width]
    nodes:
      - {name: query, op: fully_connected, in: input, units: $width}
      - {name: key, op: fully_connected, in: input, units: $width}
      - {name: value, op: fully_connected, in: input, units: $width}
      - {op: attention, in: [query, key, value, visible], heads: $width/32}
  layer:
    params: [width]
    nodes:
      - {name: attention.self, op: self_attention, width: $width}
      - {name: attention.output, op: add_and_norm, in: [attention.self, input], width: $width}
      - {name: intermediate.dense, op: fully_connected, units: $width*4}
      - {name: hidden, op: gelu}
      - {name: output, op: add_and_norm, in: [hidden, attention.output], width: $width}

nodes:
  - {name: is_token, op: cast, in: attention_mask, to: bool}
  - {name: visible, op: unsqueeze, axes: [1, 2]}

  - {name: words, op: gather, in: [embeddings.word_embeddings.weight, input_ids], negative_indices: false}
  - {name: places, op: slice, in: embeddings.position_embeddings.weight, starts: 0, ends: tokens}
  - {name: type, op: slice, in: embeddings.token_type_embeddings.weight, starts: 0, ends: 1}
  - {name: typed, op: add, in: [words, type]}
  - {op: add, in: [typed, places]}
  - {name: embeddings.LayerNorm, op: layer_norm, epsilon: 1e-12}
  - {name: encoder.layer, op: layer, width: 384, repeat: 6}

  # The mean of the tokens has the direction of their sum.
  - {op: cast, in: is_token, to: f32}
  - {name: counted, op: unsqueeze, axes: 2}
  - {op: mul, in: [encoder.layer, counted]}
  - {op: reduce_sum, axes: 1, keep_dims: false}
  - {name: embedding, op: lp_norm}

outputs: [embedding]
