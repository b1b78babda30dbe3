"""Match imported entries to concepts and merge them into the glossary."""
