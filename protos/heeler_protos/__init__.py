"""The wire contract between a robot and the lab server."""
