"""Where frames come from, and what their pixels mean on the floor."""
