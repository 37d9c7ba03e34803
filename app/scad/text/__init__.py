"""What a reader sees in a text, whatever characters spell it."""
