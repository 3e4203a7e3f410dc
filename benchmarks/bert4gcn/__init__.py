"""The BERT4GCN paper's table and its two figures."""
