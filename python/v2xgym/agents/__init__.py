"""Policies and learners. They see only arrays and what a scenario declares."""
