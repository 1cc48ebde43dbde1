"""From arrays to ns-3 and back: the wire protocol, workers and their lifetime."""
