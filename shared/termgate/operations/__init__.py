"""Safe operations on a live glossary: backup, restore, and retiring an origin."""
