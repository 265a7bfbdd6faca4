//! Line plots as SVG.

use std::f64::consts::LOG2_10;
use std::ops::Range;

use anyhow::Result;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use rtau_writer::sort;

const PANEL_WIDTH: u32 = 700;
const PANEL_HEIGHT: u32 = 400;
const TITLE_HEIGHT: u32 = 36;
const Y_LABEL_WIDTH: i32 = 88;
const MARGIN: i32 = 16;
const LEGEND_WIDTH: u32 = 340;
const FONT: &str = "sans-serif";
const GREY: RGBColor = RGBColor(130, 130, 130);
const MARK: RGBColor = RGBColor(170, 30, 60);
/// Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 0, 0),
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];
/// Colours repeat after this many measured lines.
pub const DISTINCT_LINES: usize = COLOURS.len();
/// The characters of a line's label that the legend has room for.
pub const LABEL_WIDTH: usize = 38;

/// A titled plot with its legend on the right.
pub struct Plot<'a> {
    pub title: &'a str,
    pub x: Axis<'a>,
    /// Each y axis with its lines, one below the other. The legend is the first panel's, so all list theirs alike.
    pub panels: Vec<(Axis<'a>, Vec<Line>)>,
    pub marks: Vec<Mark>,
}

/// A labelled upright line through every panel. One beyond the data is left out.
pub struct Mark {
    pub label: String,
    pub x: f64,
    /// Dashed, grey and labelled on its right; else coloured and labelled on its left.
    pub is_reference: bool,
}

pub struct Axis<'a> {
    pub label: &'a str,
    pub scale: Scale,
    /// Spells a tick's value.
    pub format: fn(f64) -> String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// Starts at 0.
    Linear,
    /// Has its ticks at powers of two, or of ten if the values span many. Points that are not positive are left out.
    Logarithmic,
    /// Logarithmic with a tick at each value in the data, for a few rank counts or sizes.
    LogarithmicAtPoints,
}

pub struct Line {
    pub label: String,
    pub points: Vec<(f64, f64)>,
    /// A dashed grey line to compare with, rather than a measurement.
    pub is_reference: bool,
}

impl Plot<'_> {
    /// The plot as an SVG document.
    pub fn svg(&self) -> Result<String> {
        let mut svg = String::new();
        let size = (PANEL_WIDTH + LEGEND_WIDTH, TITLE_HEIGHT + PANEL_HEIGHT * self.panels.len() as u32);
        self.draw(&SVGBackend::with_string(&mut svg, size).into_drawing_area())?;
        Ok(svg)
    }

    fn draw(&self, page: &Area) -> Result<()> {
        page.fill(&WHITE)?;
        page.draw(&Text::new(self.title, (MARGIN + Y_LABEL_WIDTH, MARGIN), (FONT, 24)))?;
        let (panels, legend) = page.margin(TITLE_HEIGHT, 0, 0, 0).split_horizontally(PANEL_WIDTH);
        for ((y, lines), area) in self.panels.iter().zip(panels.split_evenly((self.panels.len(), 1))) {
            draw_panel(&area, &self.x, y, lines, &self.marks)?;
        }
        for ((line, colour), height) in
            self.panels.iter().take(1).flat_map(|(_, lines)| coloured(lines)).zip((30..).step_by(24))
        {
            let sample = vec![(0, height), (26, height)];
            if line.is_reference {
                legend.draw(&DashedPathElement::new(sample, 6, 4, colour))?;
            } else {
                legend.draw(&PathElement::new(sample, colour.stroke_width(3)))?;
            }
            legend.draw(&Text::new(line.label.as_str(), (34, height - 6), (FONT, 16)))?;
        }
        Ok(page.present()?)
    }
}

type Area<'a> = DrawingArea<SVGBackend<'a>, plotters::coord::Shift>;

fn coloured(lines: &[Line]) -> impl Iterator<Item = (&Line, RGBColor)> {
    let mut colours = COLOURS.into_iter().cycle();
    lines.iter().filter_map(move |line| Some((line, if line.is_reference { GREY } else { colours.next()? })))
}

fn draw_panel(area: &Area, x: &Axis, y: &Axis, lines: &[Line], marks: &[Mark]) -> Result<()> {
    let fits = |point: &(f64, f64)| x.scale.place(point.0).is_finite() && y.scale.place(point.1).is_finite();
    let (all_x, all_y) = lines.iter().flat_map(|line| line.points.iter().copied()).filter(fits).unzip();
    let mut chart = ChartBuilder::on(area)
        .margin(MARGIN)
        .x_label_area_size(44)
        .y_label_area_size(Y_LABEL_WIDTH)
        .build_cartesian_2d(Coordinate::spanning(x, all_x), Coordinate::spanning(y, all_y))?;
    chart
        .configure_mesh()
        .x_desc(x.label)
        .y_desc(y.label)
        .label_style((FONT, 16))
        .axis_desc_style((FONT, 18))
        .bold_line_style(BLACK.mix(0.1))
        .light_line_style(TRANSPARENT)
        .draw()?;
    let (across, Range { start: bottom, end: top }) = (chart.x_range(), chart.y_range());
    for Mark { label, x, is_reference } in marks.iter().filter(|mark| across.contains(&mark.x)) {
        let (colour, dash, gap) = if *is_reference { (GREY, 6, 5) } else { (MARK, 2, 3) };
        chart.draw_series(DashedLineSeries::new([(*x, bottom), (*x, top)], dash, gap, colour.stroke_width(2)))?;
        let (anchor, offset) = if *is_reference { (HPos::Left, (5, 0)) } else { (HPos::Right, (-5, 18)) };
        let look = (FONT, 15).into_font().color(&colour).pos(Pos::new(anchor, VPos::Top));
        chart.draw_series([EmptyElement::at((*x, top)) + Text::new(label.clone(), offset, look)])?;
    }
    for (line, colour) in coloured(lines) {
        let points = line.points.iter().copied().filter(fits);
        if line.is_reference {
            chart.draw_series(DashedLineSeries::new(points, 6, 5, colour.stroke_width(1)))?;
        } else {
            chart.draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(4))?;
        }
    }
    Ok(())
}

impl Scale {
    /// Where a value lies on a linear axis.
    fn place(self, value: f64) -> f64 {
        if self == Self::Linear { value } else { value.log2() }
    }
}

/// One type for every [`Scale`], where plotters has a type for each and so a chart type for each pair.
struct Coordinate {
    scale: Scale,
    format: fn(f64) -> String,
    places: RangedCoordf64,
    ticks: Vec<f64>,
}

impl Coordinate {
    fn spanning(&Axis { scale, format, .. }: &Axis, mut values: Vec<f64>) -> Self {
        const MOST_TICKS: usize = 12;
        sort::by(&mut values, f64::total_cmp);
        let [low, high] = [values.first(), values.last()].map(|value| scale.place(*value.unwrap_or(&1.0)));
        let (low, high) = match scale {
            Scale::Linear => (0.0, if high > 0.0 { high } else { 1.0 }),
            Scale::Logarithmic => (low.floor(), high.ceil()),
            Scale::LogarithmicAtPoints => (low, high),
        };
        let margin = if high > low { (high - low) * 0.04 } else { 1.0 };
        let places = RangedCoordf64::from(if scale == Scale::Linear { low } else { low - margin }..high + margin);
        let mut ticks = match scale {
            Scale::Linear => places.key_points(MOST_TICKS),
            Scale::Logarithmic if high - low > 7.0 => ((low / LOG2_10).ceil() as i32..=(high / LOG2_10).floor() as i32)
                .map(|power| 10_f64.powi(power))
                .collect(),
            Scale::Logarithmic => (low as i32..=high as i32).map(|power| 2_f64.powi(power)).collect(),
            Scale::LogarithmicAtPoints => values,
        };
        let least_gap = (high - low) / (MOST_TICKS + 2) as f64;
        ticks.dedup_by(|next, kept| scale.place(*next) - scale.place(*kept) <= least_gap);
        Self { scale, format, places, ticks }
    }
}

impl Ranged for Coordinate {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        self.places.map(&self.scale.place(*value), limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.clone()
    }

    fn range(&self) -> Range<f64> {
        let Range { start, end } = self.places.range();
        if self.scale == Scale::Linear { start..end } else { start.exp2()..end.exp2() }
    }
}

impl ValueFormatter<f64> for Coordinate {
    fn format_ext(&self, value: &f64) -> String {
        (self.format)(*value)
    }
}
