"""The glossary as tools for an agent, over the Model Context Protocol. It needs the extra `mcp`."""
