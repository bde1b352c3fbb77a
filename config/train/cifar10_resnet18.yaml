# The LDU paper's classifier. Never run at this size: see docs/papers.md.
# torchvision downloads both datasets into their paths.
task: classification
name: cifar10_resnet18
network: {name: resnet18, width: 64}
method: {name: ldu, sigma: 0.1, penalty: 0.5, centroid_size: 512, gamma: 0.999}
prototypes: 128
ldu_weight: 0.1
data:
  layout: cifar10
  path: $LDU_DATA_DIR/cifar10
  unknown: {SVHN: {layout: svhn, path: $LDU_DATA_DIR/svhn}}
  shift: 4
  mirror: true
schedule: {epochs: 200, steps_per_epoch: 390, optimizer: sgd, learning_rate: 0.1, weight_decay: 0.0005}
