"""What Outfold keeps on disk: finished fits and run folders."""
