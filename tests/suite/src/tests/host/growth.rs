//! Growth in place, by hand and on exhaustion, and reset.

use super::{assert_says, faults_of, lists::Lists};
use crate::{AnyHeap, MIB, Machine, Result, case, kernels::tests::lists::*, on_heap, runner::Test};
use warpheap_host::{Error, HostHeap};

pub(super) fn tests() -> Vec<Test> {
    vec![
        case!(a_full_heap_grows_and_goes_on),
        case!(a_reset_frees_all_and_voids_handles),
    ]
}

fn a_full_heap_grows_and_goes_on(m: &Machine) -> Result<()> {
    let mut heap = m.heap(16 * MIB)?;
    let bits = |heap: &AnyHeap| heap.as_other().0.to_bits();
    let (old, address) = (Lists::keep(m, &heap, 20_000, 256)?, bits(&heap));
    assert!(faults_of(heap.check())?.full > 3000);

    on_heap!(&mut heap, heap => heap.grow(64 * MIB))?;
    assert_eq!(bits(&heap), address);
    heap.audit()?;
    let new = Lists::keep(m, &heap, 45_000, 256)?;
    heap.check()?;
    // Far enough to need more memory below the metadata too.
    on_heap!(&mut heap, heap => heap.grow(1024 * MIB))?;
    m.launch(&heap, 1, lists_described([900 << 20, 0], [0, 0]))?;

    let refusal = on_heap!(&mut heap, heap => heap.grow(MIB)).unwrap_err();
    assert_says(refusal, &["cannot shrink"]);
    let refusal = on_heap!(&mut heap, heap => heap.grow(u64::MAX)).unwrap_err();
    assert!(matches!(refusal, Error::TooLarge { .. }), "{refusal}");
    assert_eq!(
        (old.intact(m, &heap)?, new.intact(m, &heap)?),
        (old.served()?, 45_000)
    );
    old.free(m, &heap)?;
    new.free(m, &heap)?;
    heap.audit_empty()
}

fn a_reset_frees_all_and_voids_handles(m: &Machine) -> Result<()> {
    let mut heap = m.heap(4 * MIB)?;
    let fresh = heap.report()?;
    let old = Lists::keep(m, &heap, 5000, 256)?;
    on_heap!(&mut heap, heap => heap.reset())?;
    assert_eq!(heap.report()?, fresh);
    heap.check()?;
    let new = Lists::keep(m, &heap, 3000, 256)?;
    assert_eq!((old.intact(m, &heap)?, new.intact(m, &heap)?), (0, 3000));
    new.free(m, &heap)?;
    heap.audit_empty()
}
