# For Gazebo: preset:=gazebo image:=/camera/image
# Unless the sensor's SDF names an optical frame, add frame_id:=YOURS. Add camera_height_m:= too.
/**:
  ros__parameters:
    use_sim_time: true
    # A rendered picture has no noise, so it repeats whenever the robot stands.
    detect_frozen: false
