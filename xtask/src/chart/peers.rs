//! How much longer each peer takes than warpheap, on each standard workload.

use super::{COLOURS, Canvas, FONT, GRID, grouped, times::Time};
use anyhow::{Context, Result};
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

/// The label, the workload, its threads, and its size if it has one.
const CELLS: [(&str, &str, u64, Option<u64>); 12] = [
    ("1M threads, 16 B", "fixed", 1 << 20, Some(16)),
    ("1M threads, 64 B", "fixed", 1 << 20, Some(64)),
    ("1M threads, 256 B", "fixed", 1 << 20, Some(256)),
    ("1M threads, 1 KiB", "fixed", 1 << 20, Some(1024)),
    ("1M threads, 4 KiB", "fixed", 1 << 20, Some(4096)),
    ("1M threads, 8 KiB", "fixed", 1 << 20, Some(8192)),
    ("mixed sizes", "mixed", 1 << 20, None),
    ("churn", "churn", 1 << 18, None),
    ("scratch", "scratch", 1 << 20, Some(1200)),
    ("growing arrays", "grow", 1 << 18, None),
    ("large blocks", "large", 2048, None),
    ("one thread", "single", 1, Some(64)),
];
const HEAP_MIB: u64 = 16384;

/// Each peer, and how the names of its builds begin.
const PEERS: [(&str, &str); 5] = [
    ("Gallatin", "gallatin"),
    ("Ouroboros", "ouroboros"),
    ("ScatterAlloc", "scatter"),
    ("FlatterScatter", "flatter"),
    ("CUDA malloc", "builtin"),
];

/// The best time in that row of any allocator that `is_wanted`.
fn best(times: &[Time], row: usize, is_wanted: impl Fn(&str) -> bool) -> Option<f64> {
    let (_, workload, threads, size) = CELLS[row];
    let wanted = [Some(threads), size, Some(HEAP_MIB)];
    let times = times.iter().filter(|time| {
        is_wanted(&time.allocator)
            && time.workload == workload
            && ["n", "size", "heap_mib"].map(|name| time.parameter(name)) == wanted
    });
    times.map(|time| time.ms).reduce(f64::min)
}

pub fn draw(canvas: &Canvas<'_>, ours: &[Time], theirs: &[Time]) -> Result<()> {
    let our_time = |row: usize| {
        let missing = || format!("h100.csv has no time of warpheap for {}", CELLS[row].0);
        best(ours, row, |name| name == "warpheap").with_context(missing)
    };
    let ours = (0..CELLS.len()).map(our_time).collect::<Result<Vec<_>>>()?;
    let height = |row: usize| (CELLS.len() - row) as f64 - 0.5;
    let dots = PEERS.map(|(_, prefix)| {
        Vec::from_iter(ours.iter().enumerate().filter_map(|(row, ours)| {
            let theirs = best(theirs, row, |name| name.starts_with(prefix))?;
            Some((theirs / ours, height(row)))
        }))
    });
    let ratios = || dots.iter().flatten().map(|dot| dot.0);
    let (least, most) = (
        ratios().fold(1.0, f64::min) / 1.3,
        ratios().fold(10.0, f64::max) * 1.5,
    );

    let (heading, plot) = canvas.split_vertically(64);
    let text = |size, across| TextStyle::from((FONT, size)).pos(Pos::new(across, VPos::Center));
    let title = "Allocation plus free on an H100: each peer's fastest build for the workload";
    heading.draw_text(title, &text(20, HPos::Center), (430, 20))?;
    let mut chart = ChartBuilder::on(&plot)
        .margin_left(230)
        .margin_right(24)
        .x_label_area_size(50)
        .build_cartesian_2d((least..most).log_scale(), 0.0..CELLS.len() as f64)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .light_line_style(TRANSPARENT)
        .bold_line_style(GRID)
        .x_labels(7)
        .x_label_formatter(&|&ratio| match ratio {
            1.0.. => format!("{}×", grouped(ratio.round() as u64)),
            _ => format!("{ratio}×"),
        })
        .x_desc("time as a multiple of warpheap's (the black line); no dot means that it ran out of time")
        .label_style((FONT, 15))
        .draw()?;

    for (row, ms) in ours.iter().enumerate() {
        let y = height(row);
        chart.draw_series(LineSeries::new([(least, y), (most, y)], GRID))?;
        let (x, y) = chart.backend_coord(&(least, y));
        canvas.draw_text(CELLS[row].0, &text(15, HPos::Left), (14, y))?;
        canvas.draw_text(&format!("{ms:.3} ms"), &text(15, HPos::Right), (x - 10, y))?;
    }
    let top = CELLS.len() as f64;
    chart.draw_series(LineSeries::new(
        [(1.0, 0.0), (1.0, top)],
        BLACK.stroke_width(3),
    ))?;
    heading.draw_text("warpheap", &text(15, HPos::Right), (220, 52))?;
    for (index, (dots, colour)) in dots.into_iter().zip(COLOURS).enumerate() {
        let dot = colour.mix(0.85).filled();
        chart.draw_series(dots.into_iter().map(|at| Circle::new(at, 6, dot)))?;
        let x = 280 + 112 * index as i32;
        heading.draw(&Circle::new((x, 52), 6, dot))?;
        heading.draw_text(PEERS[index].0, &text(15, HPos::Left), (x + 10, 52))?;
    }
    Ok(())
}
