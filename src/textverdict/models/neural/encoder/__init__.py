"""This package loads pretrained encoders and runs them without padding."""
