//! Owners of heap blocks: [`HeapBox`] and [`HeapVec`], and the heap's methods that make them.

mod allocator_api;
mod boxed;
mod constructors;
pub(crate) mod elements;
mod into_iter;
mod vec;
mod vec_edit;
mod views;

pub use boxed::HeapBox;
pub use into_iter::IntoIter;
pub use vec::{HeapVec, OutOfMemory};
