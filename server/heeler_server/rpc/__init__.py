"""The gRPC services that robots call."""
