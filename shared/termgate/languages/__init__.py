"""Language tags, normalization, tokenization, letter case and inflection."""
