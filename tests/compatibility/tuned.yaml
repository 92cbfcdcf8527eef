# The model that tuning.yaml is for.
format: 1
inputs: {x: {shape: [1, 4]}}
nodes: [{name: y, op: relu}]
outputs: [y]
