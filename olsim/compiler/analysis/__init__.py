"""What a loop is made from: its code, its constants and the types of its state."""
