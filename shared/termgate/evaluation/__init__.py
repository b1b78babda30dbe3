"""Glossary evaluation on the user's own data: `compare`, `calibrate` and `hit-rate`. None modifies the glossary."""
