"""A network as a code, whose length the Occam bound pays for."""
