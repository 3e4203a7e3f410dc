"""What is kept on disk: model folders, output folders and caches."""
