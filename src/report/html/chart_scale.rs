//! Scales chart points to a 100 x 100 view box and formats them as SVG path data.

use itertools::Itertools;

/// The `[min, max]` data ranges of a chart's two axes.
#[derive(Clone, Copy)]
pub struct ChartScale {
    pub x_range: [f64; 2],
    pub y_range: [f64; 2],
}

impl ChartScale {
    fn format_point(self, (x, y): (f64, f64)) -> String {
        let to_percent = |value: f64, [min, max]: [f64; 2]| 100.0 * (value - min) / (max - min);
        format!(
            "{:.1},{:.1}",
            to_percent(x, self.x_range),
            100.0 - to_percent(y, self.y_range)
        )
    }

    pub fn format_path(self, points: impl IntoIterator<Item = (f64, f64)>) -> String {
        let mut points = points.into_iter().map(|point| self.format_point(point));
        format!("M{}", points.join(" "))
    }
}
