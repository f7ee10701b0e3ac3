"""Who the operator chose, and the commands that they give."""
