# The LDU paper's network for BDD-Anomaly. Never run at this size: see docs/papers.md.
name: bdd_pspnet
architecture: pspnet
# Cityscapes' classes without train and motorcycle, which are the unknown ones.
classes:
  - [road, [128, 64, 128]]
  - [sidewalk, [244, 35, 232]]
  - [building, [70, 70, 70]]
  - [wall, [102, 102, 156]]
  - [fence, [190, 153, 153]]
  - [pole, [153, 153, 153]]
  - [traffic light, [250, 170, 30]]
  - [traffic sign, [220, 220, 0]]
  - [vegetation, [107, 142, 35]]
  - [terrain, [152, 251, 152]]
  - [sky, [70, 130, 180]]
  - [person, [220, 20, 60]]
  - [rider, [255, 0, 0]]
  - [car, [0, 0, 142]]
  - [truck, [0, 0, 70]]
  - [bus, [0, 60, 100]]
  - [bicycle, [119, 11, 32]]
shapes: [[1280, 720]]
encoder: {name: resnet50.a1_in1k}
decoder_channels: [512]
semantics: {prototypes: 30}
depth: null
ldu_weight: 0.1
novelty: {batches: 20}
data:
  train: [{layout: bdd_anomaly_17, path: $LDU_DATA_DIR/bdd100k/seg, split: train, zoom: [0.6, 1.2]}]
  validation: [{layout: bdd_anomaly_17, path: $LDU_DATA_DIR/bdd100k/seg, split: val}]
  test: [{layout: bdd_anomaly_17, path: $LDU_DATA_DIR/bdd100k/seg, split: test}]
  crops: [[640, 432]]
  batch_size: 8
  workers: 8
schedule:
  epochs: 20
  steps_per_epoch: 5000
  optimizer: sgd
  learning_rate: 0.02
  encoder_learning_rate: 0.02
  weight_decay: 0.0001
trainer: {precision: bf16-mixed, check_val_every_n_epoch: 5}
