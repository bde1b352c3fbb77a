# The bundled `accurate` model. docs/training.md describes every key.
# LDU_RELEASE_0_2 is a checkout of release 0.2.0, whose model this recipe starts from.
name: accurate
start_from: $LDU_RELEASE_0_2/ldu_perception/models/accurate

# The input sizes of the exported model, from 4:3 to KITTI's strip.
shapes: [[832, 608], [768, 512], [864, 480], [992, 416], [1184, 352]]

encoder:
  name: vit_small_patch14_dinov2.lvd142m
  stages: [2, 5, 8, 11]
  frozen: true
  from_hub: true
  detail: [32, 48]
  cached_batches: 600
decoder_channels: [48, 96, 224, 128]
semantics: {prototypes: 32, prior_weight: 0.1}
depth: {prototypes: 16, channels: [16, 48, 128, 96], scale_spread: 0.13}
teacher:
  bundle: $LDU_RELEASE_0_2/ldu_perception/models/accurate
  shapes: [[640, 352], [960, 288]]
  min_confidence: 0.85
novelty:
  weight: 1
  channels: [16, 32, 64, 32]
  distance_weight: 7
  frames: 40
  min_region: 0.002
  min_hazard: 0.00004
paste:
  familiar: [person, rider, bicycle, motorcycle, traffic sign, traffic light]
  unknown_share: 0.6
  cutouts: $LDU_DATA_DIR/coco_objects
  cutout_classes:
    {stop_sign: traffic sign, potted_plant: null, broccoli: null, bench: null, fire_hydrant: null}
  terms: "COCO (Lin and others), as pasted objects: masks CC BY 4.0, each picture under its Flickr licence"

data:
  train:
    - {layout: bdd100k, path: $LDU_DATA_DIR/bdd100k, split: train, weight: 4.8, height: 480, zoom: [0.65, 1.4], teacher: false}
    - {layout: bdd100k_boxes, path: $LDU_DATA_DIR/bdd100k, split: train, weight: 5.4, height: 480, zoom: [0.65, 1.15]}
    - {layout: camvid, path: $LDU_DATA_DIR/camvid, split: train, weight: 1.1, zoom: [1.0, 1.7], teacher: false}
    - {layout: kitti_semantics, path: $LDU_DATA_DIR/kitti_semantics, split: train, weight: 1.9, zoom: [0.75, 1.4], teacher: false}
    - {layout: kitti_depth, path: $LDU_DATA_DIR/kitti_depth, split: train, weight: 1.7, zoom: [0.6, 1.6]}
    - {layout: kitti_stereo, path: $LDU_DATA_DIR/kitti_stereo, weight: 0.8, zoom: [0.6, 1.6], teacher: false}
    - {layout: generated, split: mounts, weight: 0.3, zoom: [1.35, 1.35], teacher: false}
  validation:
    - {layout: bdd100k, path: $LDU_DATA_DIR/bdd100k, split: val}
    - {layout: bdd100k_boxes, path: $LDU_DATA_DIR/bdd100k, split: val}
    - {layout: kitti_semantics, path: $LDU_DATA_DIR/kitti_semantics, split: val}
    - {layout: kitti_depth, path: $LDU_DATA_DIR/kitti_depth, split: val}
  crops: [[512, 256], [384, 320]]
  batch_size: 6

schedule:
  epochs: 4
  steps_per_epoch: 600
  learning_rate: 0.002

trainer:
  precision: bf16-mixed
  limit_val_batches: 0

stages:
  - {}
  # Self-training, with sharp masks for people and two-wheelers, and more of the rare classes.
  - &self_training
    seed: 1
    start_from: previous_stage
    teacher.bundle: previous_stage
    teacher.masks: facebook/sam-vit-base
    teacher.min_confidence: 0.75
    encoder.cached_batches: 750
    semantics.prior_weight: 0.25
    semantics.lovasz_weight: 0.75
    paste.large_share: 0.22
    data.train.0.repeat_threshold: 0.25
    data.train.1.repeat_threshold: 0.5
    data.train.1.zoom: [0.7, 1.35]
    data.train.2.weight: 0.8
    data.train.3.weight: 2.3
    data.train.3.repeat_threshold: 0.25
    data.train.4.weight: 1.3
    data.train.4.zoom: [0.7, 1.3]
    data.train.5.zoom: [0.7, 1.3]
    schedule: {epochs: 9, steps_per_epoch: 250, learning_rate: 0.0015}
  # A short finish, with drawn traffic cones and more weight on the pasted objects.
  - <<: *self_training
    seed: 3
    encoder.cached_batches: 400
    novelty.weight: 1.5
    novelty.distance_weight: 2
    paste.unknown_share: 0.7
    paste.large_share: 0.15
    paste.cone_share: 0.14
    data.train.3.weight: 2.8
    schedule: {epochs: 4, steps_per_epoch: 200, learning_rate: 0.0007}
  # The depth branch alone: on measured depth, in views nearly as wide as a frame, with no pasting.
  - seed: 2
    start_from: previous_stage
    encoder.cached_batches: 300
    depth.alone: true
    paste: null
    novelty.weight: 0
    data.train.0.weight: 0.01
    data.train.1.weight: 0.4
    data.train.2.weight: 0.01
    data.train.3.weight: 0.01
    data.train.4.weight: 4.5
    data.train.4.zoom: [0.7, 1.25]
    data.train.4.teacher: false
    data.train.5.weight: 3.5
    data.train.5.zoom: [0.7, 1.25]
    data.train.6.weight: 0.5
    data.crops: [[896, 288]]
    data.batch_size: 3
    schedule: {epochs: 4, steps_per_epoch: 300, learning_rate: 0.003}
