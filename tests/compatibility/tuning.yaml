# A tuning file of the first release, for tuned.yaml. Never edit it. The test fills in the device.
format: 1
devices:
- name: "@NAME@"
  driver: "@DRIVER@"
  steps:
  - signature: relu(f32[1,4]) -> f32[1,4]
    configuration: plain group=16
    ms: 0.0125
