"""Recordings: directories of provider responses, written during a run and replayed without API keys."""
