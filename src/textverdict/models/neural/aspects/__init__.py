"""This package holds `span`, the aspect networks, and the inputs and layers that they share."""
