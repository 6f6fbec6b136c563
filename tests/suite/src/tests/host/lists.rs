//! Lists that a kernel has left in a heap.

use crate::{AnyHeap, Buffer, Machine, Result, kernels::tests::lists::*};

pub(super) struct Lists {
    pub handles: Buffer<List>,
    pub count: u32,
}

impl Lists {
    /// `count` null handles.
    pub fn none(m: &Machine, count: u32) -> Result<Self> {
        Ok(Self {
            handles: m.zeroed(count as usize)?,
            count,
        })
    }

    /// Has `count` threads each keep a list of `len`. The heap is not checked.
    pub fn keep(m: &Machine, heap: &AnyHeap, count: u32, len: u32) -> Result<Self> {
        let mut lists = Self::none(m, count)?;
        m.time(heap, count, lists_keep(lists.handles.buf(), len))?;
        Ok(lists)
    }

    /// The same handles, for kernels on another machine.
    pub fn on(&self, m: &Machine) -> Result<Self> {
        Ok(Self {
            handles: m.buffer(&self.handles.read()?)?,
            ..*self
        })
    }

    /// How many threads got a list.
    pub fn served(&self) -> Result<u32> {
        Ok(self
            .handles
            .read()?
            .iter()
            .filter(|list| !list.is_null())
            .count() as u32)
    }

    /// How many lists a kernel finds in the heap with the right contents.
    pub fn intact(&self, m: &Machine, heap: &AnyHeap) -> Result<u32> {
        let mut intact = m.zeroed(1)?;
        m.time(
            heap,
            self.count,
            lists_verify(self.handles.view(), intact.buf()),
        )?;
        Ok(intact.read()?[0])
    }

    /// Frees all but every `spared`-th list.
    pub fn thin(&self, m: &Machine, heap: &AnyHeap, spared: u32) -> Result<()> {
        m.launch(heap, self.count, lists_free(self.handles.view(), spared))
    }

    pub fn free(self, m: &Machine, heap: &AnyHeap) -> Result<()> {
        self.thin(m, heap, 0)
    }
}
