"""Speaks ROS 2 with no ROS install: names, messages, discovery, clocks and tf, on Cyclone DDS."""
