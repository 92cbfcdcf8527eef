format: 1
inputs: {x: {type: f16, shape: [7, 8]}}
nodes: [{name: y, op: transpose_1xw}]
outputs: [y]
