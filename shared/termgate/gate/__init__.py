"""Pure acceptance rules that map evidence to an outcome: no clock, environment, logging or I/O."""
