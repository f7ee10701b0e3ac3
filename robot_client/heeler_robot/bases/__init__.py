"""The wheels: a supervisor that wraps any base, and a driver for each kind."""
