# The LDU paper's network for MUAD. Never run at this size: see docs/papers.md.
name: muad_deeplabv3plus
architecture: deeplabv3plus
shapes: [[2048, 1024], [1024, 512], [1216, 352]]
encoder: {name: resnet50.a1_in1k}
decoder_channels: [256]
semantics: {prototypes: 22}
depth: null
ldu_weight: 0.1
novelty: {batches: 20}
data:
  train: [{layout: muad, path: $LDU_DATA_DIR/muad, split: train, zoom: [0.5, 2.0]}]
  validation: [{layout: muad, path: $LDU_DATA_DIR/muad, split: val}]
  test: [{layout: muad, path: $LDU_DATA_DIR/muad, split: test_ood}]
  crops: [[768, 768]]
  batch_size: 16
  workers: 8
schedule:
  epochs: 30
  steps_per_epoch: 1000
  optimizer: sgd
  learning_rate: 0.1
  encoder_learning_rate: 0.01
  weight_decay: 0.0001
trainer: {precision: bf16-mixed, check_val_every_n_epoch: 5}
