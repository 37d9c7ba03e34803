"""The default detector: find the words that look tampered, repair them, and ask again."""
