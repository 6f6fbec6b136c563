//! Time against size and against thread count.

use super::{COLOURS, Canvas, FONT, GRID, grouped, times::Time};
use anyhow::{Result, ensure};
use plotters::prelude::*;
use std::collections::BTreeMap;

const HEAP_MIB: u64 = 16384;

/// A parameter of the cells.
struct Axis {
    parameter: &'static str,
    unit: &'static str,
    description: &'static str,
}

const SIZE: Axis = Axis {
    parameter: "size",
    unit: "bytes",
    description: "bytes in each block",
};
const THREADS: Axis = Axis {
    parameter: "n",
    unit: "threads",
    description: "threads, each with one block",
};

pub fn by_size(canvas: &Canvas<'_>, times: &[Time]) -> Result<()> {
    // The sweep varies the size at powers of two of threads, and the threads at powers of ten.
    draw(canvas, times, &SIZE, &THREADS, u64::is_power_of_two)
}

pub fn by_threads(canvas: &Canvas<'_>, times: &[Time]) -> Result<()> {
    draw(canvas, times, &THREADS, &SIZE, |threads| {
        !threads.is_power_of_two()
    })
}

fn draw(
    canvas: &Canvas<'_>,
    times: &[Time],
    across: &Axis,
    each_line: &Axis,
    has_threads: fn(u64) -> bool,
) -> Result<()> {
    let mut lines = BTreeMap::<u64, BTreeMap<u64, f64>>::new();
    for time in times.iter().filter(|time| time.workload == "blocks") {
        if time.parameter("heap_mib") == Some(HEAP_MIB)
            && time.parameter("n").is_some_and(has_threads)
            && let Some(line) = time.parameter(each_line.parameter)
            && let Some(x @ 1..) = time.parameter(across.parameter)
        {
            lines.entry(line).or_default().insert(x, time.ms);
        }
    }
    ensure!(
        !lines.is_empty(),
        "sweep-h100.csv has no times: fill it with `cargo xtask bench sweep`"
    );
    let points =
        |line: &BTreeMap<u64, f64>| Vec::from_iter(line.iter().map(|(&x, &ms)| (x as f64, ms)));
    let (xs, ys): (Vec<_>, Vec<_>) = lines.values().flat_map(points).unzip();
    let span = |values: Vec<f64>| {
        let least = values.iter().copied().fold(f64::MAX, f64::min);
        (least / 2.0..values.into_iter().fold(0.0, f64::max) * 2.0).log_scale()
    };

    let mut chart = ChartBuilder::on(canvas)
        .caption(
            "Allocation plus free in a 16 GiB heap on an H100",
            (FONT, 20),
        )
        .margin(14)
        .margin_right(40)
        .x_label_area_size(46)
        .y_label_area_size(64)
        .build_cartesian_2d(span(xs), span(ys))?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .bold_line_style(GRID)
        .x_label_formatter(&|&x| match x.round() as u64 {
            x @ ..1_000_000 => grouped(x),
            x => format!("{}M", grouped(x / 1_000_000)),
        })
        .y_labels(6)
        .y_label_formatter(&|&ms| (ms as f32).to_string())
        .x_desc(across.description)
        .y_desc("milliseconds")
        .label_style((FONT, 14))
        .draw()?;
    for ((value, line), colour) in lines.iter().rev().zip(COLOURS.into_iter().cycle()) {
        let style = colour.filled().stroke_width(2);
        chart
            .draw_series(LineSeries::new(points(line), style).point_size(3))?
            .label(format!("{} {}", grouped(*value), each_line.unit))
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .label_font((FONT, 14))
        .background_style(WHITE.mix(0.85))
        .draw()?;
    Ok(())
}
