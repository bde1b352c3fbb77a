# The bundled `fast` model. docs/training.md describes every key.
# LDU_RELEASE_0_2 is a checkout of release 0.2.0, whose models this recipe starts from.
# Train accurate.yaml first: the later stages learn from its first stage.
name: fast
start_from: $LDU_RELEASE_0_2/ldu_perception/models/fast

# The input sizes of the exported model, from 4:3 to KITTI's strip.
shapes: [[608, 448], [576, 384], [640, 352], [768, 320], [960, 288]]

encoder:
  name: mobilenetv3_large_100.ra_in1k
  frozen_stages: 1
  anchor: 1
decoder_channels: [32, 64, 96, 128]
semantics: {prototypes: 32, prior_weight: 0.15}
depth: {prototypes: 16, channels: [16, 32, 64, 64], weight: 1.5, scale_spread: 0.08}
teacher:
  bundle: $LDU_RELEASE_0_2/ldu_perception/models/accurate
  shapes: [[640, 352], [960, 288]]
  min_confidence: 0.8
  name: vit_small_patch14_dinov2.lvd142m
  channels: 64
  weight: 1
novelty:
  weight: 1
  channels: [16, 16, 32, 32]
  distance_weight: 2
  frames: 100
  min_region: 0.002
  min_hazard: 0.00008
paste:
  familiar: [person, rider, bicycle, motorcycle, traffic sign, traffic light]
  unknown_share: 0.6
  cutouts: $LDU_DATA_DIR/coco_objects
  cutout_classes:
    {stop_sign: traffic sign, potted_plant: null, broccoli: null, bench: null, fire_hydrant: null}
  terms: "COCO (Lin and others), as pasted objects: masks CC BY 4.0, each picture under its Flickr licence"

data:
  train:
    - {layout: bdd100k, path: $LDU_DATA_DIR/bdd100k, split: train, weight: 4, height: 352, zoom: [0.75, 1.9], teacher: false}
    - {layout: bdd100k_boxes, path: $LDU_DATA_DIR/bdd100k, split: train, weight: 5.4, height: 352, zoom: [0.75, 1.6]}
    - {layout: camvid, path: $LDU_DATA_DIR/camvid, split: train, weight: 1.7, zoom: [0.8, 1.6], teacher: false}
    - {layout: kitti_semantics, path: $LDU_DATA_DIR/kitti_semantics, split: train, weight: 1.8, zoom: [0.6, 1.3], teacher: false}
    - {layout: kitti_depth, path: $LDU_DATA_DIR/kitti_depth, split: train, weight: 1.8, zoom: [0.45, 1.6]}
    - {layout: kitti_stereo, path: $LDU_DATA_DIR/kitti_stereo, weight: 0.9, zoom: [0.45, 1.6], teacher: false}
    - {layout: generated, split: mounts, weight: 0.4, zoom: [1, 1], teacher: false}
  validation:
    - {layout: bdd100k, path: $LDU_DATA_DIR/bdd100k, split: val}
    - {layout: bdd100k_boxes, path: $LDU_DATA_DIR/bdd100k, split: val}
    - {layout: kitti_semantics, path: $LDU_DATA_DIR/kitti_semantics, split: val}
    - {layout: kitti_depth, path: $LDU_DATA_DIR/kitti_depth, split: val}
  crops: [[416, 224], [320, 288]]
  batch_size: 6
  keep_in_memory: true

schedule:
  epochs: 16
  steps_per_epoch: 200
  learning_rate: 0.002
  encoder_learning_rate: 0.0006

trainer:
  precision: bf16-mixed
  limit_val_batches: 0

stages:
  - {}
  # A short finish, with more large objects and more measured depth.
  - seed: 1
    paste.large_share: 0.3
    depth.weight: 2.5
    data.train.4.weight: 2.8
    data.train.4.zoom: [0.6, 1.3]
    schedule: {epochs: 3, steps_per_epoch: 200, learning_rate: 0.0006, encoder_learning_rate: 0.0002}
  # The depth branch alone: on measured depth, in views nearly as wide as a frame, with no pasting.
  - &depth_alone
    seed: 2
    start_from: previous_stage
    teacher.bundle: runs/accurate/stage_1/bundle
    encoder.anchor: 0
    depth.alone: true
    paste: null
    novelty.weight: 0
    data.train.0.weight: 0.01
    data.train.1.weight: 0.4
    data.train.2.weight: 0.01
    data.train.3.weight: 0.01
    data.train.4.weight: 4.5
    data.train.4.zoom: [0.6, 1.1]
    data.train.4.teacher: false
    data.train.5.weight: 3.5
    data.train.5.zoom: [0.6, 1.1]
    data.train.6.weight: 0.5
    data.crops: [[768, 256]]
    data.batch_size: 3
    schedule: {epochs: 4, steps_per_epoch: 300, learning_rate: 0.003}
  # A long run, with sharp masks for people and two-wheelers, and more of the rare classes.
  - &long_run
    seed: 3
    start_from: previous_stage
    teacher.bundle: runs/accurate/stage_1/bundle
    teacher.masks: facebook/sam-vit-base
    teacher.min_confidence: 0.7
    encoder.anchor: 0.5
    semantics.lovasz_weight: 0.75
    depth.weight: 2
    paste.large_share: 0.2
    data.train.0.repeat_threshold: 0.25
    data.train.1.repeat_threshold: 0.4
    data.train.2.weight: 1.3
    data.train.3.weight: 2.2
    data.train.3.repeat_threshold: 0.25
    data.train.4.zoom: [0.6, 1.3]
    data.train.5.zoom: [0.6, 1.3]
    schedule.epochs: 28
  # A short finish, with more of KITTI's labels at the scale at which the model sees them.
  - <<: *long_run
    seed: 5
    start_from: ""
    data.train.0.weight: 3.5
    data.train.1.weight: 3.5
    data.train.3.weight: 5.5
    data.train.3.zoom: [0.68, 1.05]
    data.crops: [[416, 224], [512, 192]]
    schedule.epochs: 3
    schedule.steps_per_epoch: 170
    schedule.learning_rate: 0.0005
    schedule.encoder_learning_rate: 0.00015
    novelty.distance_weight: 1.25
    # These frames show a boulder, a skip and markers on the ground.
    data.validation.2.ordinary: false
    data.validation.3.ordinary: false
  # The depth branch alone again.
  - <<: *depth_alone
    seed: 4
