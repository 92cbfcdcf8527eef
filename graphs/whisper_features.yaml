# Whisper's log-mel spectrogram of 30 seconds of sound, for whisper_encoder.yaml. It has no weights.
format: 1

inputs:
  samples: {shape: [batch, 480000]} # mono, at 16 kHz, from -1 to 1; zeros follow a shorter sound

blocks:
  # The frequencies of 80 of the 82 corners of the filters, from corner `start` on. They are evenly
  # spaced up to 8 kHz on Slaney's mel scale, which is linear up to 15 mels and then logarithmic.
  corners:
    params: [start]
    nodes:
      - {name: bands, op: range, in: {value: 0.0}, limit: 80}
      - {name: indices, op: add, in: [bands, {value: $start}]}
      - {name: mels, op: mul, in: [indices, {value: 0.55858815397}]} # (15 + 27 ln 8 / ln 6.4) / 81
      - {name: low, op: min, in: [mels, {value: 15}]}
      - {name: high, op: sub, in: [mels, low]}
      - {name: growth, op: pow, in: [{value: 1.07117028749}, high]} # 6.4 ^ (1 / 27)
      - {name: stretched, op: mul, in: [low, growth]}
      - {op: div, in: [stretched, {value: 0.015}]} # 15 mels are 1 kHz
  # What is 0 at the frequency `foot`, and 1 at `peak`.
  slope:
    inputs: [foot]
    nodes:
      - {name: distance, op: sub, in: [bins, foot]}
      - {name: run, op: sub, in: [peak, foot]}
      - {op: div, in: [distance, run]}

nodes:
  # Constants, made once: triangles with an area of 1, as [201, 80], and a Hann window of 400.
  - {op: range, in: {value: 0.0}, limit: 8001, delta: 40}
  - {name: bins, op: unsqueeze, axes: 1}
  - {name: left, op: corners, start: 0}
  - {name: peak, op: corners, start: 1}
  - {name: right, op: corners, start: 2}
  - {name: rising, op: slope, in: left}
  - {name: falling, op: slope, in: right}
  - {op: min, in: [rising, falling]}
  - {name: triangles, op: relu}
  - {name: bases, op: sub, in: [right, left]}
  - {name: heights, op: div, in: [{value: 2}, bases]}
  - {name: filters, op: mul, in: [triangles, heights]}
  - {op: range, in: {value: 0.0}, limit: 3.14, delta: 0.00785398163397} # pi / 400
  - {name: sine, op: sin}
  - {name: window, op: mul, in: [sine, sine]}

  # A frame of 400 samples around every 160th: two and a half hops.
  - {op: pad, in: samples, axes: 1, pads: [200, 120], mode: reflect}
  - {name: hops, op: reshape, shape: [batch, 3002, 160]}
  - {name: head, op: slice, in: hops, axes: 1, starts: 0, ends: 3000}
  - {name: middle, op: slice, in: hops, axes: 1, starts: 1, ends: 3001}
  - {name: tail, op: slice, in: hops, axes: [1, 2], starts: [2, 0], ends: [3002, 80]}
  - {name: frames, op: concat, in: [head, middle, tail], axis: 2}
  - {op: mul, in: [frames, window]}
  - {op: unsqueeze, axes: 3}
  - {op: fft, onesided: true}
  - {name: power, op: reduce_sum_square, axes: 3, keep_dims: false}
  - {name: energy, op: matmul, in: [power, filters]}

  # (log10(x) + 4) / 4, where x is at least 1e-10, and at most 80 dB under the loudest.
  - {name: loudest, op: reduce_max, axes: [1, 2]}
  - {name: faint, op: mul, in: [loudest, {value: 1e-8}]}
  - {name: floor, op: max, in: [faint, {value: 1e-10}]}
  - {op: max, in: [energy, floor]}
  - {name: level, op: log}
  - {name: scaled, op: div, in: [level, {value: 9.21034037198}]} # 4 ln 10
  - {op: add, in: [scaled, {value: 1}]}
  - {name: input_features, op: transpose, perm: [0, 2, 1]}

outputs: [input_features]
