"""The Lambda handlers. Each parses its event, calls one function of `termgate`, and returns."""
