//! That any set of lanes may allocate or free together.

use super::held::{checked, free_all};
use crate::{
    Grid, MIB, Machine, Result, case,
    kernels::{
        random::{Sizes, hash},
        tests::blocks::*,
    },
    runner::Test,
};

/// One class, many classes, and classes beside runs of pages.
const SIZES: [Sizes; 3] = [Sizes::only(48), Sizes::MIXED, Sizes::octaves(1, 18)];

pub(super) fn tests() -> Vec<Test> {
    vec![
        case!(blocks_of_any_shape),
        case!(threads_that_exit_early),
        case!(two_heaps_and_several_sizes_in_one_warp),
        case!(one_arm_allocates_and_the_other_frees),
        case!(three_launches_take_read_and_free),
    ]
}

/// Takes blocks in one launch, reads them in a second and frees them in a third.
fn take_and_free(m: &Machine, threads: u32, block: u32, one_in: u32) -> Result<Vec<usize>> {
    let heap = m.heap(m.pick(256, 2048) * MIB)?;
    let mut table = m.zeroed(threads as usize)?;
    let take = |sizes| {
        m.launch(
            &heap,
            Grid::new(threads, block),
            take_blocks(table.buf(), sizes, one_in),
        )?;
        let taken = checked(m, &heap, &mut table)?.len();
        free_all(m, &heap, block, &mut table)?;
        Ok(taken)
    };
    SIZES.into_iter().map(take).collect()
}

fn blocks_of_any_shape(m: &Machine) -> Result<()> {
    let threads = m.pick(2001, 40_001);
    for block in [1, 31, 33, 1000] {
        assert_eq!(
            take_and_free(m, threads, block, 1)?,
            [threads as usize; 3],
            "blocks of {block}"
        );
    }
    Ok(())
}

fn threads_that_exit_early(m: &Machine) -> Result<()> {
    let threads = m.pick(4000, 80_000);
    for one_in in [2, 5, 32] {
        let stay = (0..threads).filter(|&id| hash(id, 1).is_multiple_of(one_in));
        assert_eq!(
            take_and_free(m, threads, 256, one_in)?,
            [stay.count(); 3],
            "one thread in {one_in}"
        );
    }
    Ok(())
}

fn two_heaps_and_several_sizes_in_one_warp(m: &Machine) -> Result<()> {
    let threads = m.pick(4000, 100_000);
    // Heaps of one shape have the same classes, so only their addresses tell their lanes apart.
    for other_mib in [512, 96] {
        let (heap, other) = (m.heap(512 * MIB)?, m.heap(other_mib * MIB)?);
        let (mut table, mut other_table) = (m.zeroed(threads)?, m.zeroed(threads)?);
        for sizes in [Sizes::only(64), Sizes::octaves(16, 7)] {
            for live in [threads, 0] {
                let toggle =
                    toggle_in_two_heaps(other.as_other(), table.buf(), other_table.buf(), sizes);
                m.launch(&heap, threads as u32, toggle)?;
                other.check()?;
                let counts = [
                    checked(m, &heap, &mut table)?.len(),
                    checked(m, &other, &mut other_table)?.len(),
                ];
                assert_eq!(counts[0] + counts[1], live);
                assert!(counts.iter().all(|&count| count >= live / 3), "{counts:?}");
            }
        }
    }
    Ok(())
}

fn one_arm_allocates_and_the_other_frees(m: &Machine) -> Result<()> {
    let (threads, heap) = (m.pick(4000, 200_000), m.heap(512 * MIB)?);
    let mut table = m.zeroed(threads as usize)?;
    for sizes in [Sizes::only(48), Sizes::MIXED] {
        for round in 0..8 {
            m.launch(&heap, threads, take_or_free(table.buf(), sizes, round))?;
            assert!(checked(m, &heap, &mut table)?.len() > threads as usize / 3);
        }
        free_all(m, &heap, 256, &mut table)?;
    }
    Ok(())
}

fn three_launches_take_read_and_free(m: &Machine) -> Result<()> {
    let (threads, heap) = (m.pick(20_000, 1 << 20), m.heap(m.pick(64, 2048) * MIB)?);
    let mut table = m.zeroed(threads as usize)?;
    m.launch(&heap, threads, take_blocks(table.buf(), Sizes::MIXED, 1))?;
    assert_eq!(checked(m, &heap, &mut table)?.len(), threads as usize);
    free_all(m, &heap, 96, &mut table)
}
