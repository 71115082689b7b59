"""The histogram method, its grid of cells and the choice of bins."""
