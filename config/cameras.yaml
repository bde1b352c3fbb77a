# For cameras.launch.py. Each camera needs a namespace and an image topic, and may have any other
# argument of perception.launch.py.
- namespace: front
  image: /sensing/front/image_raw
  corridor_m: 3.5

- namespace: rear
  image: /sensing/rear/image_raw/compressed
  camera_height_m: 1.1
  range_m: 15
