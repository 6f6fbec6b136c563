//! Defining a kernel, and a call of one as a value.

use super::{Buf, Thread, View};
use bytemuck::Pod;
use warpheap::Heap;

/// Defines a kernel. The first two parameters are its [`Thread`] and its [`Heap`]; the others are
/// [`Arg`]s: [`Buf`], [`View`], [`OtherHeap`] or any `Pod`.
/// Their lifetime is `'a`. The name must be unique in its PTX module.
///
/// On the GPU this makes the entry point. On the CPU it makes a function of the other parameters
/// that returns a [`Call`], which a runner can execute in either place.
///
/// ```
/// use warpheap_kernels::{Buf, kernel};
/// kernel! {
///     /// Each thread writes its index times `factor`.
///     pub fn multiples(t, _heap, output: Buf<'a, u32>, factor: u32) {
///         output.set(t.index(), t.id() * factor);
///     }
/// }
/// ```
#[macro_export]
macro_rules! kernel {
    (
        $(#[$attribute:meta])*
        pub fn $name:ident($thread:ident, $heap:ident $(, $arg:ident: $type:ty)* $(,)?) $body:block
    ) => {
        $(#[$attribute])*
        #[cfg(not(target_os = "cuda"))]
        #[allow(clippy::too_many_arguments, clippy::extra_unused_lifetimes, clippy::needless_lifetimes)]
        pub fn $name<'a>($($arg: $type),*) -> $crate::launch::Call<$crate::kernel!(@types $($type,)*)> {
            $crate::launch::Call {
                path: module_path!(),
                name: stringify!($name),
                args: $crate::kernel!(@values $($arg)*),
                body: |$thread, $heap, $crate::kernel!(@values $($arg)*)| $body,
            }
        }

        #[cfg(target_os = "cuda")]
        const _: () = {
            #[inline(always)]
            #[allow(clippy::too_many_arguments, clippy::extra_unused_lifetimes, clippy::needless_lifetimes)]
            fn body<'a>($thread: $crate::Thread<'_>, $heap: ::warpheap::Heap<'_>, $($arg: $type),*) $body

            $crate::kernel!(@entry $name(
                heap: ::warpheap::Heap<'_>,
                params: $crate::launch::Params<$crate::kernel!(@types $($type,)*)>
            ) {
                let $crate::kernel!(@values $($arg)*) = params.args;
                if let Some(thread) = $crate::Thread::current(params.threads) {
                    body(thread, heap, $($arg),*);
                }
            });
        };
    };
    (@entry $name:ident $parameters:tt $body:block) => {
        #[cfg(not(target_feature = "compute_50"))]
        #[unsafe(no_mangle)]
        #[allow(improper_ctypes_definitions, clippy::extra_unused_lifetimes)]
        extern "ptx-kernel" fn $name<'a> $parameters $body

        // What `#[cuda_std::kernel]` expands to; rust-cuda silently leaves out the form above.
        #[cfg(target_feature = "compute_50")]
        #[unsafe(no_mangle)]
        #[allow(improper_ctypes_definitions, missing_docs, clippy::extra_unused_lifetimes)]
        #[nvvm_internal::kernel]
        pub extern "C" fn $name<'a> $parameters $body
    };
    (@values) => { () };
    (@values $first:ident $($rest:ident)*) => {
        $crate::launch::Args($first, $crate::kernel!(@values $($rest)*))
    };
    (@types) => { () };
    (@types $first:ty, $($rest:ty,)*) => {
        $crate::launch::Args<$first, $crate::kernel!(@types $($rest,)*)>
    };
}

/// A kernel with its arguments, ready to run.
#[derive(Clone, Copy)]
pub struct Call<A> {
    /// The Rust module that defines the kernel.
    pub path: &'static str,
    /// The name of its entry point.
    pub name: &'static str,
    /// Its arguments, as nested [`Args`].
    pub args: A,
    /// What each thread does.
    pub body: fn(Thread<'_>, Heap<'_>, A),
}

impl<A> Call<A> {
    /// The PTX module that holds the kernel: the folder under `src/`.
    pub fn module(&self) -> &'static str {
        self.path.split("::").nth(1).unwrap_or(self.path)
    }
}

/// A list of arguments. Unlike a tuple, it has one layout under every compiler.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Args<First, Rest>(pub First, pub Rest);

/// The second and last parameter of every entry point; the first is the heap.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params<A> {
    /// Threads from this index on do nothing.
    pub threads: u32,
    /// The kernel's own arguments.
    pub args: A,
}

/// What can be a kernel's argument.
///
/// # Safety
/// `Unbound` must be `Self` with every lifetime made `'static`.
pub unsafe trait Arg: Copy + Sync {
    /// The type in which the argument is handed to the driver.
    type Unbound: Copy + 'static;
}

// SAFETY: a `Pod` has no lifetimes.
unsafe impl<T: Pod + Sync> Arg for T {
    type Unbound = T;
}

// SAFETY: only the lifetime differs.
unsafe impl<T: Pod + Sync> Arg for Buf<'_, T> {
    type Unbound = Buf<'static, T>;
}

// SAFETY: only the lifetime differs.
unsafe impl<T: Pod + Sync> Arg for View<'_, T> {
    type Unbound = View<'static, T>;
}

// SAFETY: only the lifetime differs.
unsafe impl Arg for OtherHeap<'_> {
    type Unbound = OtherHeap<'static>;
}

// SAFETY: it holds for both members.
unsafe impl<First: Arg, Rest: Arg> Arg for Args<First, Rest> {
    type Unbound = Args<First::Unbound, Rest::Unbound>;
}

/// A second heap, as an argument.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct OtherHeap<'a>(pub Heap<'a>);
