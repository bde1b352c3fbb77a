# For CARLA's ROS bridge: preset:=carla image:=/carla/ego_vehicle/rgb_front/image
/**:
  ros__parameters:
    use_sim_time: true
    # A rendered picture has no noise, so it repeats whenever the car stands.
    detect_frozen: false
    # Where the bridge's example vehicle has rgb_front.
    camera_height_m: 2.0
