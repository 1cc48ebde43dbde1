"""Experiments: they join scenarios to agents, and write down what happened."""
