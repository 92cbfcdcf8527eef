format: 1
inputs: {x: {shape: [2, 2], type: f16}}
nodes: [{name: y, op: matmul, in: [x, x], backend: cpu}]
outputs: [y]
