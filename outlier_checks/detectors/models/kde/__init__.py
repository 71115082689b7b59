"""The kernel density method, its kernels and the lattice that sums them quickly."""
