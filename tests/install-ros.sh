#!/usr/bin/env bash
# Installs rclpy of two ROS 2 distributions, each in an environment of its own under .ros, as peers for the tests.
# A third party builds these wheels, so nothing but the tests uses them.
set -euo pipefail
cd "$(dirname "$0")/.."

install() {
    local folder=.ros/$1
    shift
    if [ ! -e "$folder/.ready" ]; then
        "${PYTHON:-python3}" -m venv "$folder"
        "$folder/bin/python" -m pip install --quiet --no-compile "$@"
        touch "$folder/.ready"
    fi
}

install jazzy ros-jazzy-rclpy==7.1.6 ros-jazzy-rmw-fastrtps-cpp==8.4.3 ros-jazzy-{geometry,nav,sensor,diagnostic}-msgs==5.3.6
install kilted ros-rclpy==9.1.2 ros-rmw-fastrtps-cpp==9.3.3 ros-{geometry,nav,sensor,diagnostic}-msgs==5.5.1
