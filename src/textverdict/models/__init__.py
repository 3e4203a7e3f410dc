"""This package trains models. It holds the contract, the catalogue and every learner."""
