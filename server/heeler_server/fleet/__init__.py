"""The state of every robot, for the dashboard."""
