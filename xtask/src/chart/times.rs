//! A benchmark's rows, added up into one time for each cell.

use anyhow::{Context, Result};
use std::collections::BTreeMap;

/// An allocator's time on one workload: the sum of its kernels' medians.
#[derive(Debug, PartialEq)]
pub struct Time {
    pub allocator: String,
    pub workload: String,
    pub parameters: String,
    pub ms: f64,
}

impl Time {
    /// A numeric parameter, such as `size`.
    pub fn parameter(&self, name: &str) -> Option<u64> {
        let mut pairs = self
            .parameters
            .split(' ')
            .filter_map(|pair| pair.split_once('='));
        pairs.find(|pair| pair.0 == name)?.1.parse().ok()
    }
}

/// The cells whose kernels all gave a right result and a time.
pub fn parse(text: &[u8]) -> Result<Vec<Time>> {
    let mut cells = BTreeMap::<_, BTreeMap<_, _>>::new();
    for row in csv::Reader::from_reader(text).deserialize() {
        let row: BTreeMap<String, String> = row?;
        let field = |name| {
            row.get(name)
                .with_context(|| format!("it has no column `{name}`"))
        };
        let (name, median) = (field("workload")?, field("median_ms")?);
        let (workload, kernel) = name.split_once('.').unwrap_or((name, ""));
        let is_timed =
            ["ok", "unchecked"].contains(&field("status")?.as_str()) && !median.is_empty();
        let ms = is_timed.then(|| {
            let ms = median
                .parse()
                .ok()
                .filter(|&ms: &f64| ms.is_finite() && ms > 0.0);
            ms.with_context(|| format!("`{median}` is not a time in milliseconds"))
        });
        let cell = [field("allocator")?.as_str(), workload, field("parameters")?].map(String::from);
        cells
            .entry(cell)
            .or_default()
            .insert(kernel.to_owned(), ms.transpose()?);
    }
    let times = cells.into_iter().filter_map(|(cell, kernels)| {
        let [allocator, workload, parameters] = cell;
        let is_whole = kernels.contains_key("alloc") == kernels.contains_key("free");
        let ms = kernels
            .into_values()
            .sum::<Option<f64>>()
            .filter(|_| is_whole)?;
        Some(Time {
            allocator,
            workload,
            parameters,
            ms,
        })
    });
    Ok(times.collect())
}

#[cfg(test)]
mod tests {
    use super::parse;

    const HEADER: &str = "\u{feff}allocator,workload,parameters,median_ms,status\r\n";

    #[test]
    fn only_whole_and_right_cells_count() {
        let rows = "a,fixed.alloc,n=8 size=16,1.5,ok\r\na,fixed.free,n=8 size=16,0.25,unchecked\r\n\
                    b,fixed.alloc,n=8 size=16,1,ok\r\n\
                    c,fixed.alloc,n=8 size=16,1,nulls\r\nc,fixed.free,n=8 size=16,1,ok\r\n\
                    d,churn,n=8,,timeout-3s\r\n";
        let times = parse(format!("{HEADER}{rows}").as_bytes()).unwrap();
        let [time] = &times[..] else {
            panic!("{times:?}")
        };
        assert_eq!((time.ms, time.parameter("size")), (1.75, Some(16)));
    }

    #[test]
    fn another_kind_of_file_is_refused() {
        let error = |text: &str| parse(text.as_bytes()).unwrap_err().to_string();
        assert!(error("a;b\n1;2\n").contains("no column `workload`"));
        assert!(error(&format!("{HEADER}a,churn,n=8,NaN,ok")).contains("`NaN` is not a time"));
    }
}
