"""textverdict beside its peers: same run, same texts, same threads."""
