"""This package reproduces the BERT4GCN paper's table and its two figures."""
