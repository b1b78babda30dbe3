"""Apply the glossary with a model: `translate` and `fix`."""
