"""The robot client: camera, link, follow behaviour, safety and the Pioneer driver."""
