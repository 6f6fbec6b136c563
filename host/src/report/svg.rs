//! The map as a picture: a square for each cell, coloured by size and filled as far as it is live.

use super::PageMap;
use crate::bytes::{Bytes, Count};
use std::collections::BTreeSet;
use std::fmt::{self, Write};

const COLUMNS: usize = 64;
/// From one square to the next, and a square's side.
const STEP: usize = 12;
const SIDE: usize = 11;
/// Where the squares start.
const LEFT: usize = 84;
const TOP: usize = 64;
const WIDTH: usize = LEFT + COLUMNS * STEP + 20;
const LABELLED_ROWS: usize = 4;
const LEGEND_COLUMNS: usize = 4;
const LINE: usize = 20;

const FREE: &str = "#ececec";
/// Distinct to colour-blind readers too.
const COLOURS: [&str; 8] = [
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933",
];

impl PageMap {
    /// The map as an SVG image. See [`PageMap`] for an example.
    pub fn to_svg(&self) -> String {
        let mut svg = String::new();
        self.draw(&mut svg).expect("a string takes any text");
        svg
    }

    fn draw(&self, out: &mut String) -> fmt::Result {
        let sizes: BTreeSet<_> = self
            .cells
            .iter()
            .map(|cell| cell.block_bytes)
            .filter(|&size| size > 0)
            .collect();
        let sizes = Vec::from_iter(sizes);
        // With more sizes than colours, neighbouring sizes share one.
        let bands: Vec<_> = sizes
            .chunks(sizes.len().div_ceil(COLOURS.len()).max(1))
            .collect();
        let legend_top = TOP + self.cells.len().div_ceil(COLUMNS) * STEP + 14;
        let height = legend_top + (bands.len() + 1).div_ceil(LEGEND_COLUMNS) * LINE + 8;
        writeln!(
            out,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="#222">"##
        )?;
        writeln!(
            out,
            r##"<rect width="{WIDTH}" height="{height}" fill="#fff"/>"##
        )?;
        self.draw_heading(out)?;
        self.draw_cells(out, &bands)?;
        draw_legend(out, &bands, legend_top)?;
        writeln!(out, "</svg>")
    }

    fn draw_heading(&self, out: &mut String) -> fmt::Result {
        let report = &self.report;
        writeln!(
            out,
            r#"<text x="{LEFT}" y="26" font-size="15" font-weight="bold">Heap of {}: {} live in {}, largest free run {}</text>"#,
            Bytes(report.heap_bytes),
            Bytes(report.live_bytes),
            Count(report.live_blocks, "block"),
            Bytes(report.largest_free_run),
        )?;
        writeln!(
            out,
            r#"<text x="{LEFT}" y="47">A square is {}. Its colour is the size of its blocks, and it is filled as far as they are live.</text>"#,
            Bytes(self.cell_bytes),
        )
    }

    fn draw_cells(&self, out: &mut String, bands: &[&[u64]]) -> fmt::Result {
        // For each colour, the outlines of its whole squares and of their filled parts.
        let mut paths = vec![[String::new(), String::new()]; bands.len()];
        let mut free = String::new();
        for (index, cell) in self.cells.iter().enumerate() {
            let (x, y) = (LEFT + index % COLUMNS * STEP, TOP + index / COLUMNS * STEP);
            let offset = index as u64 * self.cell_bytes;
            if index % (COLUMNS * LABELLED_ROWS) == 0 {
                let (x, y) = (LEFT - 8, y + SIDE - 1);
                writeln!(
                    out,
                    r#"<text x="{x}" y="{y}" text-anchor="end">{}</text>"#,
                    Bytes(offset)
                )?;
            }
            let part = |path: &mut String, height: usize| {
                write!(path, "M{x} {}h{SIDE}v{height}h-{SIDE}z", y + SIDE - height)
            };
            let Some(band) = bands
                .iter()
                .position(|band| band.contains(&cell.block_bytes))
            else {
                part(&mut free, SIDE)?;
                continue;
            };
            let room = self
                .cell_bytes
                .min(self.report.capacity_bytes.saturating_sub(offset));
            let filled = (SIDE as f64 * cell.live_bytes as f64 / room as f64).round() as usize;
            part(&mut paths[band][0], SIDE)?;
            part(&mut paths[band][1], filled.clamp(1, SIDE))?;
        }
        writeln!(out, r#"<path fill="{FREE}" d="{free}"/>"#)?;
        for ([whole, filled], colour) in paths.iter().zip(COLOURS) {
            writeln!(
                out,
                r#"<path fill="{colour}" fill-opacity="0.25" d="{whole}"/>"#
            )?;
            writeln!(out, r#"<path fill="{colour}" d="{filled}"/>"#)?;
        }
        Ok(())
    }
}

fn draw_legend(out: &mut String, bands: &[&[u64]], top: usize) -> fmt::Result {
    let labels = bands.iter().map(|band| match **band {
        [least, .., most] => format!("{} to {}", Bytes(least), Bytes(most)),
        _ => Bytes(band[0]).to_string(),
    });
    for (index, (label, colour)) in labels
        .zip(COLOURS)
        .chain([("free".to_owned(), FREE)])
        .enumerate()
    {
        let x = LEFT + index % LEGEND_COLUMNS * (COLUMNS * STEP / LEGEND_COLUMNS);
        let y = top + index / LEGEND_COLUMNS * LINE;
        writeln!(
            out,
            r#"<rect x="{x}" y="{y}" width="{SIDE}" height="{SIDE}" fill="{colour}"/>"#
        )?;
        writeln!(
            out,
            r#"<text x="{}" y="{}">{label}</text>"#,
            x + STEP + 5,
            y + SIDE - 1
        )?;
    }
    Ok(())
}
