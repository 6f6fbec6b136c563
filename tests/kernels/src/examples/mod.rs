//! The kernels of the examples, whose files are under `docs/examples/`.

#[path = "../../../../docs/examples/bitsets/kernel.rs"]
pub mod bitsets;
#[path = "../../../../docs/examples/graph/kernel.rs"]
pub mod graph;
#[path = "../../../../docs/examples/histogram/kernel.rs"]
pub mod histogram;
#[path = "../../../../docs/examples/matrices/kernel.rs"]
pub mod matrices;
#[path = "../../../../docs/examples/neat/kernel.rs"]
pub mod neat;
#[path = "../../../../docs/examples/shapes/kernel.rs"]
pub mod shapes;
