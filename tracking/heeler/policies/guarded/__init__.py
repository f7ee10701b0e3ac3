"""The default policy, which learns while it is sure, admits a loss and searches."""
