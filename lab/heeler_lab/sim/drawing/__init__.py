"""What the renderer draws with: painted surfaces, bodies, photographs and the compiled loops."""
