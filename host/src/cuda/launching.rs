//! Launches that hand a kernel its heap, and the checks after them.

use super::{Argument, Arguments, DeviceHeap, Launch, global};
use crate::{Error, HostHeap, Result};

impl DeviceHeap {
    /// Runs a kernel with this heap as its first argument, and waits for it.
    ///
    /// Returns [`Error::Faults`] if an allocation has failed or a free was bad since the last
    /// check. See [`DeviceHeap`] for an example.
    ///
    /// # Safety
    /// The kernel's first parameter must be a `Heap`. The other arguments must have its types, and
    /// what they point to must be valid for the kernel.
    pub unsafe fn launch(&self, launch: Launch<'_>, arguments: impl Arguments) -> Result<()> {
        // SAFETY: the caller's promise.
        self.checked(&launch, || unsafe { self.enqueue(&launch, arguments) })
    }

    /// As [`launch`](Self::launch), but while an allocation fails it undoes the launch, grows the
    /// heap and launches again, up to `most_bytes`. See [`HostHeap::run_growing`].
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), each time. So the kernel must not use a pointer or handle
    /// that an undone launch left outside the heap.
    ///
    /// ```no_run
    /// # use warpheap_host::*; let module = Module::load("")?; let kernel = module.kernel("k")?;
    /// let mut heap = DeviceHeap::new(8 << 20)?;
    /// unsafe { heap.launch_growing(Launch::new(&kernel, 128, 256), (150u32,), 4 << 30)? };
    /// # Ok::<(), Error>(())
    /// ```
    pub unsafe fn launch_growing(
        &mut self,
        launch: Launch<'_>,
        arguments: impl Arguments,
        most_bytes: u64,
    ) -> Result<()> {
        launch.ensure_not_captured()?;
        let list: Vec<_> = arguments.list().collect();
        let mut launch = launch;
        launch.expects_none = false;
        // SAFETY: the caller's promise.
        self.run_growing(most_bytes, |heap| unsafe { heap.launch(launch, &list[..]) })
    }

    /// Starts `launch` with `enqueue`, waits for it, and returns its faults.
    pub(super) fn checked(
        &self,
        launch: &Launch<'_>,
        enqueue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        launch
            .ensure_not_captured()
            .map_err(|error| self.0.explain(error))?;
        // This launch's attitude to `None` must not decide for earlier, unchecked ones.
        let unchecked = self.0.tally().expects_none;
        if unchecked.is_some_and(|expects_none| expects_none != launch.expects_none) {
            self.check()?;
        }
        // Held from the start, so that another host thread's launch cannot take this one's faults.
        let mut tally = self.0.tally();
        enqueue()?;
        let header = self.0.memory.header_after(launch.stream);
        let header = header.map_err(|error| self.0.explain(error));
        let header = global::explain(launch.kernel.global_slot, header)?;
        self.0.settle(&mut tally, &header, launch.expects_none)
    }

    /// Puts the launch on its stream and returns, so it may be timed by events or captured in a
    /// graph. Call [`check`](Self::check) afterwards.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), until the kernel ends. A graph must not run once the heap
    /// is dropped, nor during a call that borrows the heap mutably.
    ///
    /// ```no_run
    /// # use warpheap_host::*; let module = Module::load("")?; let kernel = module.kernel("k")?;
    /// # let heap = DeviceHeap::new(8 << 20)?;
    /// for round in 0..100u32 {
    ///     unsafe { heap.launch_async(Launch::new(&kernel, 128, 256), (round,))? };
    /// }
    /// heap.check()?;
    /// # Ok::<(), Error>(())
    /// ```
    pub unsafe fn launch_async(&self, launch: Launch<'_>, arguments: impl Arguments) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue(&launch, arguments)? };
        *self.0.tally().expects_none.get_or_insert(true) &= launch.expects_none;
        Ok(())
    }

    /// Waits for all launches, and returns [`Error::Faults`] if an allocation has failed or a free
    /// was bad since the last check. Failed allocations are no error if every
    /// [`launch_async`](Self::launch_async) since then said [`Launch::expect_none`].
    /// See [`launch_async`](Self::launch_async) for an example.
    pub fn check(&self) -> Result<()> {
        self.0.check(false)
    }

    /// As [`check`](Self::check), but failed allocations are no error: for graphs and other
    /// launches that the heap does not see.
    ///
    /// ```no_run
    /// # let heap = warpheap_host::DeviceHeap::new(8 << 20)?;
    /// heap.check_expecting_none()?;
    /// # Ok::<(), warpheap_host::Error>(())
    /// ```
    pub fn check_expecting_none(&self) -> Result<()> {
        self.0.check(true)
    }

    /// # Safety
    /// As for [`Self::launch`].
    unsafe fn enqueue(&self, launch: &Launch<'_>, arguments: impl Arguments) -> Result<()> {
        if launch.kernel.gpu != *self.gpu() {
            return Err(Error::OtherContext {
                kernel: launch.kernel.name().to_owned(),
            });
        }
        let heap = self.to_bits();
        let mut list = vec![Argument::new(&heap)];
        for argument in arguments.list() {
            list.push(argument);
        }
        // SAFETY: the caller's promise.
        unsafe { launch.enqueue(&list[..]) }.map_err(|error| self.0.explain(error))
    }
}
