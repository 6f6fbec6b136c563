//! The warp operations, by the rules of PTX.

use warpheap::platform::Purpose;

/// An operation that waits for all lanes of its mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    Match,
    Ballot,
    Shuffle,
    Sync,
}

/// What a lane is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It can run, and gets this reply.
    Ready(u32),
    Gathering(Purpose),
    Meeting {
        operation: Collective,
        lanes: u32,
        value: u64,
        from: u32,
    },
    Exited,
}

pub fn members(lanes: u32) -> impl Iterator<Item = usize> + Clone {
    (0..32).filter(move |lane| lanes >> lane & 1 == 1)
}

/// If `lane` is gathering, lets it go on with others that are: once the warp has none running, or
/// sooner, or without some, where they `stray`.
pub fn gather(warp: &mut [Status], lane: usize, stray: impl Fn() -> bool) {
    let here @ Status::Gathering(_) = warp[lane] else {
        return;
    };
    if warp.iter().any(|status| matches!(status, Status::Ready(_))) && !stray() {
        return;
    }
    let lanes = (0..32).filter(|&other| other == lane || (warp[other] == here && !stray()));
    let lanes = lanes.fold(0, |mask, lane| mask | 1 << lane);
    members(lanes).for_each(|lane| warp[lane] = Status::Ready(lanes));
}

/// Completes the operation that `lane` waits in, if all its lanes are there. Returns the lanes whose
/// memory that orders.
pub fn meet(warp: &mut [Status], lane: usize) -> Option<u32> {
    let Status::Meeting {
        operation, lanes, ..
    } = warp[lane]
    else {
        return None;
    };
    assert!(
        lanes >> lane & 1 == 1,
        "a lane is missing from its own mask"
    );
    let mut inputs = [(0, 0); 32];
    for member in members(lanes) {
        match warp[member] {
            Status::Meeting {
                operation: theirs,
                lanes: mask,
                value,
                from,
            } if (theirs, mask) == (operation, lanes) => {
                inputs[member] = (value, from as usize % 32);
            }
            _ => return None,
        }
    }
    let those = |test: &dyn Fn(u64) -> bool| {
        members(lanes)
            .filter(|&lane| test(inputs[lane].0))
            .fold(0, |mask, lane| mask | 1 << lane)
    };
    for member in members(lanes) {
        let (value, from) = inputs[member];
        warp[member] = Status::Ready(match operation {
            Collective::Match => those(&|theirs| theirs == value),
            Collective::Ballot => those(&|vote| vote != 0),
            Collective::Shuffle if lanes >> from & 1 == 1 => inputs[from].0 as u32,
            // What comes from a lane outside the mask is undefined.
            Collective::Shuffle | Collective::Sync => 0xdead_beef,
        });
    }
    (operation == Collective::Sync).then_some(lanes)
}
