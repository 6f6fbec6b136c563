//! Shows that the checks can fail: removes one safeguard at a time from a copy of the allocator, and
//! expects a test to go red. `--quick` tries the first mutant of each kind.

use anyhow::{Result, bail, ensure};
use std::path::Path;
use xshell::{Shell, cmd};

struct Mutant {
    kind: &'static str,
    what: &'static str,
    /// The file in `gpu/src/raw`, the comment or code after which to look, and what to replace there.
    edit: [&'static str; 4],
    /// The test target that must fail, and a part of what it must say.
    caught: [&'static str; 2],
}

const RACE: [&str; 2] = ["warps", "race: the last owner"];
const LOOM_RACE: [&str; 2] = ["loom", "Causality violation"];

#[rustfmt::skip]
const MUTANTS: &[Mutant] = &[
    Mutant {
        kind: "release", what: "a free does not release its slot",
        edit: ["free.rs", "// Releases the slots' contents", "self.0.fence();", ""],
        caught: RACE,
    },
    Mutant {
        kind: "release", what: "pages go back without a fence",
        edit: ["pages.rs", "// Releases the pages' contents", "self.0.fence();", ""],
        caught: RACE,
    },
    Mutant {
        kind: "release", what: "the last of a half's frees does not pass the others on",
        edit: ["slabs.rs", "// Passes on what the half's other", "self.0.fence();", ""],
        caught: RACE,
    },
    Mutant {
        kind: "release", what: "a slab that is freed all at once is left to its reader without a fence",
        edit: ["slabs.rs", "// Releases the slots' contents to that", "self.0.fence();", ""],
        caught: LOOM_RACE,
    },
    Mutant {
        kind: "release", what: "a whole warp does not release its row of slots",
        edit: ["whole_free.rs", "// Releases the slots' contents", "self.0.fence();", ""],
        caught: RACE,
    },
    Mutant {
        kind: "release", what: "a whole warp gives its own slab back without a fence",
        edit: ["whole_free.rs", "// Releases the pages to", "self.0.fence();", ""],
        caught: RACE,
    },
    Mutant {
        kind: "release", what: "a refill does not release its slab",
        edit: ["slabs.rs", "// Releases the slab to those", "self.0.fence();", ""],
        caught: RACE,
    },
    Mutant {
        kind: "acquire", what: "drawing from a cursor does not acquire",
        edit: ["supply.rs", "// Acquires the slab", "Order::Acquire", "Order::Relaxed"],
        caught: RACE,
    },
    Mutant {
        kind: "acquire", what: "taking freed slots does not acquire",
        edit: ["recycle.rs", "// Acquires what the slots' last owners", "Order::Acquire", "Order::Relaxed"],
        caught: RACE,
    },
    Mutant {
        kind: "acquire", what: "claiming pages does not acquire",
        edit: ["pages.rs", "// Acquires what the pages' last owner", "Order::Acquire", "Order::Relaxed"],
        caught: LOOM_RACE,
    },
    Mutant {
        kind: "acquire", what: "claiming a home's page does not acquire",
        edit: ["homes.rs", "// Acquires what the page's last owner", "Order::Acquire", "Order::Relaxed"],
        caught: RACE,
    },
    Mutant {
        kind: "barrier", what: "a leader frees for lanes that it has not synchronised with",
        edit: ["free.rs", "// Puts what the lanes wrote", "warp.sync();", ""],
        caught: RACE,
    },
    Mutant {
        kind: "barrier", what: "a leader's acquire does not reach its lanes",
        edit: ["party.rs", "// Extends the leader's acquire to", "warp.sync();", ""],
        caught: RACE,
    },
    Mutant {
        kind: "barrier", what: "a lane's acquire does not reach those that get the slots it gleaned",
        edit: ["glean.rs", "// Extends each taker's acquire", "self.0.sync(ALL_LANES);", ""],
        caught: RACE,
    },
    Mutant {
        kind: "barrier", what: "a leader frees a row without synchronising with its lanes",
        edit: ["whole_free.rs", "// Puts what the lanes wrote", "warp.sync();", ""],
        caught: RACE,
    },
    Mutant {
        kind: "barrier", what: "a leader's claim of the warp's own slab does not reach its lanes",
        edit: ["whole_warp.rs", "// Extends the leader's claim", "party.warp.sync();", ""],
        caught: RACE,
    },
    Mutant {
        kind: "rollback", what: "a lost claim keeps its pages in the same word",
        edit: ["pages.rs", "fn roll_back(", "!(mask ^ taken)", "u64::MAX"],
        caught: ["warps", "a taken page belongs to a slab or a run"],
    },
    Mutant {
        kind: "rollback", what: "a lost claim keeps its pages in earlier words",
        edit: ["pages.rs", "fn roll_back(", "end: page,", "end: run.first,"],
        caught: ["loom", "a taken page belongs to a slab or a run"],
    },
    Mutant {
        kind: "rollback", what: "a lane keeps its word of a refill that another lane lost",
        edit: ["whole_warp.rs", "fn claim_as_one(", "is_lost & (first < run.end)", "taken != 0"],
        caught: ["warps", "a_wide_refill_that_meets_a_survivor_keeps_no_page ... FAILED"],
    },
    Mutant {
        kind: "double-free test", what: "a free ignores the old bits",
        edit: ["slabs.rs", "fn free_slots(", "twice: (old & mask)", "twice: (old & 0)"],
        caught: ["warps", "of_two_frees_of_a_block_one_counts_as_bad ... FAILED"],
    },
    Mutant {
        kind: "double-free test", what: "a whole warp ends its own slab whatever the old bits were",
        edit: ["whole_free.rs", "fn free_own_slab(", "!= unfreed", "== 1 << 63"],
        caught: ["warps", "a_row_is_freed_though_some_of_it_is_already ... FAILED"],
    },
    Mutant {
        kind: "second look", what: "a summary word leaves the directory with no second look",
        edit: ["listing.rs", "fn unsummarise", "self.0.look(summary(), true) != 0", "false"],
        caught: ["loom", "summary words are in the directory"],
    },
];

fn main() -> Result<()> {
    let quick = std::env::args().any(|argument| argument == "--quick");
    let sh = Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    let copy = copy_sources(&sh)?;
    sh.change_dir(copy);
    sh.set_var("CARGO_TARGET_DIR", "../build");
    let mut survivors = 0;
    for kind in MUTANTS.chunk_by(|a, b| a.kind == b.kind) {
        for mutant @ Mutant { kind, what, .. } in if quick { &kind[..1] } else { kind } {
            match try_out(&sh, mutant) {
                Ok(()) => println!("caught without the {kind}: {what}"),
                Err(error) => {
                    println!("NOT caught without the {kind}: {what}: {error:#}");
                    survivors += 1;
                }
            }
        }
    }
    ensure!(survivors == 0, "{survivors} mutants survive");
    Ok(())
}

/// Copies the workspace's sources, so that no run can leave a mutant in the real ones.
fn copy_sources(sh: &Shell) -> Result<std::path::PathBuf> {
    let copy = sh.current_dir().join("target/mutants/sources");
    sh.remove_path(&copy)?;
    let files = cmd!(sh, "git ls-files --cached --others --exclude-standard").read()?;
    for file in files.lines().filter(|file| sh.path_exists(file)) {
        sh.write_file(copy.join(file), sh.read_binary_file(file)?)?;
    }
    Ok(copy)
}

fn try_out(sh: &Shell, mutant: &Mutant) -> Result<()> {
    let ([file, landmark, from, to], [test, complaint]) = (mutant.edit, mutant.caught);
    let path = Path::new("gpu/src/raw").join(file);
    let original = sh.read_file(&path)?;
    let Some((before, after)) = original
        .split_once(landmark)
        .filter(|(_, after)| after.contains(from))
    else {
        bail!("{file} no longer has `{from}` after `{landmark}`");
    };
    sh.write_file(
        &path,
        [before, landmark, &after.replacen(from, to, 1)].concat(),
    )?;
    let run = cmd!(sh, "cargo test -p warpheap-verify --test {test}")
        .env_remove("WARPHEAP_VERIFY")
        .ignore_status()
        .output();
    sh.write_file(&path, &original)?;
    let run = run?;
    let said = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
    ensure!(!run.status.success(), "it passes the `{test}` tests");
    ensure!(
        said.contains(complaint),
        "the `{test}` tests fail, but not with `{complaint}`:\n{said}"
    );
    Ok(())
}
