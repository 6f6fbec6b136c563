//! The three arenas, and the atomics that they are used with.

use super::verdicts::all_pass;
use crate::{
    AnyArena, Grid, MIB, Machine, Result, case, gpu_case,
    kernels::{random::Sizes, tests::arenas::*},
    runner::Test,
};
use warpheap_host::Error;

pub(super) fn tests() -> Vec<Test> {
    vec![
        case!(a_thread_arena_scopes_and_resets),
        case!(a_block_arena_fits_in_shared_memory),
        case!(a_block_arena_spills_and_frees),
        case!(launch_arenas_give_each_thread_its_own),
        case!(a_launch_arena_fills_up_and_says_so),
        case!(a_launch_arena_serves_any_layout),
        gpu_case!(a_stream_resets_a_launch_arena),
        case!(atomics_work_on_the_stack_too),
    ]
}

fn a_thread_arena_scopes_and_resets(m: &Machine) -> Result<()> {
    let heap = m.heap(4 * MIB)?;
    all_pass(m, 2000, |out| m.launch(&heap, 2000, thread_arena(out)))?;
    heap.audit_empty()
}

/// Runs blocks with a shared table of `words`, and returns the most that the heap ever held.
fn run_blocks(m: &Machine, block: u32, words: u32, spill: bool) -> Result<u64> {
    let (heap, blocks) = (m.heap(64 * MIB)?, m.pick(2, 300));
    all_pass(m, blocks * block, |out| {
        let call = block_arena(words, spill.into(), out);
        m.launch(&heap, Grid::cooperative(blocks, block), call)
    })?;
    heap.audit_empty()?;
    Ok(heap.report()?.peak_bytes)
}

fn a_block_arena_fits_in_shared_memory(m: &Machine) -> Result<()> {
    for (block, spill) in [(1, false), (33, false), (31, true)] {
        assert_eq!(run_blocks(m, block, 101, spill)?, 0);
    }
    Ok(())
}

fn a_block_arena_spills_and_frees(m: &Machine) -> Result<()> {
    // First the threads' own values spill, and then only the table.
    for (block, words) in [(m.pick(70, 500), 101), (5, 1500)] {
        assert_ne!(run_blocks(m, block, words, true)?, 0);
    }
    Ok(())
}

/// Lets threads take from the arenas in turn, checks what they wrote, and returns the bytes served
/// and the threads refused.
fn take(m: &Machine, arenas: &mut [AnyArena], threads: u32, sizes: Sizes) -> Result<(u64, u64)> {
    let mut offsets = m.zeroed(threads as usize)?;
    let (even, odd) = (arenas[0].arg(), arenas[arenas.len() - 1].arg());
    m.launch(
        &m.heap(MIB)?,
        threads,
        launch_arena_take(even, odd, sizes, offsets.buf()),
    )?;
    let mut contents = Vec::new();
    for arena in arenas {
        let words = arena.capacity() as usize / 4;
        contents.push(arena.read::<u32>(0, words)?);
        assert!(arena.read::<u32>(4, words).is_err());
    }
    let (mut served, mut refused) = (0, 0);
    for (thread, offset) in (0..).zip(offsets.read()?) {
        if offset == NO_OFFSET {
            refused += u64::from(thread % 3 != 2);
            continue;
        }
        let words = sizes.draw(thread, 0) as usize / 4;
        let slice = &contents[thread as usize % contents.len()][offset as usize / 4..][..words];
        assert!(
            offset % 16 == 0 && slice.iter().all(|&word| word == thread),
            "thread {thread}"
        );
        served += (words as u64 * 4).next_multiple_of(16);
    }
    Ok((served, refused))
}

fn launch_arenas_give_each_thread_its_own(m: &Machine) -> Result<()> {
    let mut arenas = [m.arena(16 * MIB)?, m.arena(32 * MIB)?];
    for sizes in [Sizes::only(16), Sizes::MIXED] {
        let (served, refused) = take(m, &mut arenas, 20_000, sizes)?;
        assert_eq!(refused, 0);
        assert!(arenas[0].used()? + arenas[1].used()? >= served);
        for arena in &mut arenas {
            arena.check()?;
            arena.reset()?;
            assert_eq!(arena.used()?, 0);
        }
    }
    Ok(())
}

fn a_launch_arena_fills_up_and_says_so(m: &Machine) -> Result<()> {
    let mut arena = [m.arena(2 * MIB)?];
    for _ in 0..2 {
        let (served, refused) = take(m, &mut arena, 100_000, Sizes::only(64))?;
        let [arena] = &mut arena;
        assert!(
            arena.capacity() - served < 64,
            "only {served} bytes were served"
        );
        arena.reset()?;
        assert!(matches!(arena.check(), Err(Error::ArenaFull { failed, .. }) if failed == refused));
        arena.check()?;
    }
    Ok(())
}

fn a_launch_arena_serves_any_layout(m: &Machine) -> Result<()> {
    let mut arena = m.arena(8 * MIB)?;
    let half = arena.capacity() / 2 / 16 * 16;
    let mut layouts = vec![[half, 16], [arena.capacity() + 1, 1], [i64::MAX as u64, 1]];
    layouts.extend((0..10).map(|shift| [3, 1 << shift]));
    let (input, mut addresses) = (m.buffer(&layouts)?, m.zeroed(layouts.len())?);
    let call = launch_arena_layouts(arena.arg(), input.view(), addresses.buf());
    m.launch(&m.heap(MIB)?, layouts.len() as u32, call)?;
    let mut served = Vec::from_iter(addresses.read()?.into_iter().zip(layouts));
    assert!(served.drain(1..3).all(|(address, _)| address == 0));
    served.sort_unstable();
    let mut end = 1;
    for (address, [size, align]) in served {
        assert!(
            address >= end && address % align.max(16) == 0,
            "{size} bytes at {address:#x}"
        );
        end = address + size;
    }
    Ok(())
}

#[cfg(feature = "cuda")]
fn a_stream_resets_a_launch_arena(m: &Machine) -> Result<()> {
    let (mut arena, heap) = (m.arena(2 * MIB)?, m.heap(MIB)?);
    let mut offsets = m.zeroed(30_000)?;
    let AnyArena::Gpu(device) = &arena else {
        unreachable!()
    };
    // Each launch takes more than half of the arena.
    for _ in 0..3 {
        // SAFETY: no kernel is running.
        m.time_stream(|stream| Ok(unsafe { device.reset_async(stream) }?))?;
        let call = launch_arena_take(arena.arg(), arena.arg(), Sizes::only(64), offsets.buf());
        m.launch(&heap, 30_000, call)?;
    }
    assert_eq!(arena.used()?, 20_000 * 64);
    Ok(arena.check()?)
}

fn atomics_work_on_the_stack_too(m: &Machine) -> Result<()> {
    let heap = m.heap(MIB)?;
    all_pass(m, 100, |out| m.launch(&heap, 100, atomics_anywhere(out)))?;
    heap.audit_empty()
}
