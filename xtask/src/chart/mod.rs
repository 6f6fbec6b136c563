//! `cargo xtask chart`: the manual's pictures, from the benchmark's CSV files.

mod peers;
mod sweep;
mod times;

use crate::root;
use anyhow::{Context, Result};
use plotters::{coord::Shift, prelude::*};
use std::{fs, path::PathBuf};

const FONT: &str = "sans-serif";
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(90, 90, 90),
];
const GRID: RGBColor = RGBColor(225, 225, 225);

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// Where to draw.
#[derive(clap::Args)]
pub struct Options {
    /// Holds h100.csv, peers-h100.csv and sweep-h100.csv, and gets the SVG files [default: docs/bench]
    folder: Option<PathBuf>,
}

pub fn draw_all(Options { folder }: Options) -> Result<()> {
    let folder = folder.unwrap_or_else(|| root().join("docs/bench"));
    let read = |name| {
        let file = folder.join(name);
        let text = fs::read(&file).map_err(Into::into);
        let times = text.and_then(|text| times::parse(&text));
        times.with_context(|| format!("reading {}, a CSV of `cargo xtask bench`", file.display()))
    };
    let draw = |name, height, paint: &dyn Fn(&Canvas<'_>) -> Result<()>| {
        let (file, mut svg) = (folder.join(name), String::new());
        let canvas = SVGBackend::with_string(&mut svg, (860, height)).into_drawing_area();
        canvas.fill(&WHITE)?;
        paint(&canvas).with_context(|| format!("drawing {name}"))?;
        canvas.present()?;
        drop(canvas);
        fs::write(&file, svg).with_context(|| format!("writing {}", file.display()))?;
        eprintln!("Wrote {}", file.display());
        Result::<()>::Ok(())
    };
    let (ours, theirs) = (read("h100.csv")?, read("peers-h100.csv")?);
    draw("peers.svg", 500, &|canvas| {
        peers::draw(canvas, &ours, &theirs)
    })?;
    let sweep = read("sweep-h100.csv")?;
    draw("sizes.svg", 400, &|canvas| sweep::by_size(canvas, &sweep))?;
    draw("threads.svg", 400, &|canvas| {
        sweep::by_threads(canvas, &sweep)
    })
}

/// A whole number with a comma between thousands.
fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
