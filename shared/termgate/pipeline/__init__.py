"""The fill and audit pipeline: run requests, stages, and the local and AWS runners."""
