"""A Croissant file as a dataset's source. Its records become a file of JSON lines, which is then read as any other."""
