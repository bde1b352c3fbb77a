"""Pictures, videos and ROS messages in and out, with no ROS installation."""
