"""The lab server: detectors, identity, the bank store, gRPC and the dashboard."""
