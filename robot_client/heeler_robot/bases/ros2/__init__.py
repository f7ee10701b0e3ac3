"""The driver for any ROS 2 robot that has `odom` and `cmd_vel`, and what Heeler tells that robot."""
