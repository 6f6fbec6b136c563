//! Kernel arguments.

use std::ffi::c_void;
use std::marker::PhantomData;

/// One borrowed argument, for lists that are put together at run time.
///
/// ```
/// use warpheap_host::Argument;
/// let arguments = [Argument::new(&150u32), Argument::new(&0.5f64)];
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    pub(super) address: *const c_void,
    pub(super) bytes: usize,
    value: PhantomData<&'a ()>,
}

impl<'a> Argument<'a> {
    /// `'static` keeps out borrows of host memory, which mean nothing on the device.
    /// See [`Argument`] for an example.
    pub fn new<T: Copy + 'static>(value: &'a T) -> Self {
        Self {
            address: std::ptr::from_ref(value).cast(),
            bytes: size_of::<T>(),
            value: PhantomData,
        }
    }
}

/// A kernel's arguments: a tuple of up to twelve values, or a slice of [`Argument`]s.
///
/// A slice parameter is two arguments, an address and a length, under rust-cuda.
///
/// ```
/// use warpheap_host::Arguments;
/// assert_eq!((150u32, 0.5f64).list().count(), 2);
/// ```
pub trait Arguments {
    /// The arguments in order. See [`Arguments`] for an example.
    fn list(&self) -> impl Iterator<Item = Argument<'_>>;
}

impl Arguments for &[Argument<'_>] {
    fn list(&self) -> impl Iterator<Item = Argument<'_>> {
        let shortened: &[Argument<'_>] = self;
        shortened.iter().copied()
    }
}

macro_rules! tuples {
    () => {
        impl Arguments for () {
            fn list(&self) -> impl Iterator<Item = Argument<'_>> {
                std::iter::empty()
            }
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<$first: Copy + 'static, $($rest: Copy + 'static),*> Arguments for ($first, $($rest),*) {
            #[allow(non_snake_case)]
            fn list(&self) -> impl Iterator<Item = Argument<'_>> {
                let ($first, $($rest),*) = self;
                [Argument::new($first), $(Argument::new($rest)),*].into_iter()
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L);
