"""`olsim.play` and `olsim.load`, and the results that they return."""
