"""Source term extraction from sites and files. `harvest` also scrapes term pairs, for evaluation only."""
