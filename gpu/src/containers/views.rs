//! Standard traits that a container takes from its contents.

use crate::{HeapBox, HeapVec};
use core::borrow::{Borrow, BorrowMut};
use core::hash::{Hash, Hasher};
use core::{fmt, slice};

macro_rules! like_contents {
    ($container:ident<T $(: ?$sized:ident)?> => $contents:ty, $of_elements:ty) => {
        impl<T: fmt::Debug $(+ ?$sized)?> fmt::Debug for $container<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
        impl<T: PartialEq $(+ ?$sized)?> PartialEq for $container<'_, T> {
            fn eq(&self, other: &Self) -> bool {
                **self == **other
            }
        }
        impl<T: Eq $(+ ?$sized)?> Eq for $container<'_, T> {}
        impl<T: Hash $(+ ?$sized)?> Hash for $container<'_, T> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                (**self).hash(state);
            }
        }
        impl<T $(: ?$sized)?> AsRef<$contents> for $container<'_, T> {
            fn as_ref(&self) -> &$contents {
                self
            }
        }
        impl<T $(: ?$sized)?> AsMut<$contents> for $container<'_, T> {
            fn as_mut(&mut self) -> &mut $contents {
                self
            }
        }
        impl<T $(: ?$sized)?> Borrow<$contents> for $container<'_, T> {
            fn borrow(&self) -> &$contents {
                self
            }
        }
        impl<T $(: ?$sized)?> BorrowMut<$contents> for $container<'_, T> {
            fn borrow_mut(&mut self) -> &mut $contents {
                self
            }
        }
        impl<'a, T> IntoIterator for &'a $of_elements {
            type Item = &'a T;
            type IntoIter = slice::Iter<'a, T>;
            fn into_iter(self) -> Self::IntoIter {
                self.iter()
            }
        }
        impl<'a, T> IntoIterator for &'a mut $of_elements {
            type Item = &'a mut T;
            type IntoIter = slice::IterMut<'a, T>;
            fn into_iter(self) -> Self::IntoIter {
                self.iter_mut()
            }
        }
    };
}

like_contents!(HeapBox<T: ?Sized> => T, HeapBox<'_, [T]>);
like_contents!(HeapVec<T> => [T], HeapVec<'_, T>);
