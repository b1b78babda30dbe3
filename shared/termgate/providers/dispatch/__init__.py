"""Provider request dispatch: budget enforcement, rate limiting and response caching."""
