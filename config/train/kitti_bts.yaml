# The LDU paper's network for KITTI's Eigen split. Never run at this size: see docs/papers.md.
name: kitti_bts
architecture: bts
shapes: [[1216, 352]]
encoder: {name: densenet161.tv_in1k, stages: [0, 1, 2, 3, 4]}
decoder_channels: [512]
semantics: null
depth: {prototypes: 30, loss: silog, weight: 1}
ldu_weight: 0.1
novelty: {batches: 20}
data:
  train: [{layout: kitti_eigen, path: $LDU_DATA_DIR/kitti, split: eigen_train_files_with_gt.txt, zoom: [1, 1]}]
  # Drives that are in neither of Eigen's lists: export fits the calibration to these.
  validation: [{layout: kitti_eigen, path: $LDU_DATA_DIR/kitti, split: validation_files.txt}]
  test: [{layout: kitti_eigen, path: $LDU_DATA_DIR/kitti, split: eigen_test_files_with_gt.txt}]
  crops: [[704, 352]]
  batch_size: 4
  workers: 8
schedule:
  epochs: 50
  steps_per_epoch: 5790
  optimizer: adamw
  learning_rate: 0.0001
  encoder_learning_rate: 0.0001
  weight_decay: 0.01
trainer: {precision: bf16-mixed, check_val_every_n_epoch: 5}
