"""Learners that wrap a learner of any game."""
