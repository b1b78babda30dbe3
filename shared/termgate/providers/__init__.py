"""Model and translation providers: one module per vendor, imported lazily."""
