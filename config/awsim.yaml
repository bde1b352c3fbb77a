# For AWSIM: preset:=awsim image:=/sensing/camera/traffic_light/image_raw
# Its camera is best effort, so see docs/cameras.md on large images.
/**:
  ros__parameters:
    use_sim_time: true
    # A rendered picture has no noise, so it repeats whenever the car stands.
    detect_frozen: false
    # Older releases stamp their images with camera_link, which is not optical.
    frame_id: traffic_light_left_camera/camera_optical_link
