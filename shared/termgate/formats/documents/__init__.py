"""Read documents as text blocks, and align a document's sentences with those of its translation."""
