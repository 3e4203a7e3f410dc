"""The model contract, the catalogue, and every learner."""
