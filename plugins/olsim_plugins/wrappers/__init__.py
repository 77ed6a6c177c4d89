"""Players of any game: two that wrap a learner, and one that replays a file."""
