//! The kernels of the examples, whose files are under `docs/examples/`.
