"""One CART grower, and the pools of trees made with it."""
