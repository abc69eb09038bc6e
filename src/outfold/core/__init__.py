"""The arithmetic: arrays in, arrays out, no I/O."""
