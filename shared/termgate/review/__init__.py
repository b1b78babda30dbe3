"""The review web UI and the review spreadsheet."""
