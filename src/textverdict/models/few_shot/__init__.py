"""These models learn from the names of labels, a few labelled texts and many unlabelled ones."""
