"""The simulated bases, and the ways to reach them: the virtual clock, TCP, a pseudo-terminal and ROS 2."""
