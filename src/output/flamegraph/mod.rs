//! Flame graphs, as SVG and as folded stacks.

mod tree;
mod unit;

use std::io::{self, Write};

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap, StrokeColor};
use inferno::flamegraph::{Direction, Options, TextTruncateDirection};
pub use tree::{Flame, FlameTree, Origin};
pub use unit::Unit;

use super::printable;

/// A box narrower than the whole divided by this is too hard to find, and is left out of an SVG.
const NARROWEST: i64 = 10_000;

/// The text that XML and folded stacks can both hold as one frame.
fn frame_text(text: &str) -> String {
    printable(text).replace(';', ":").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn frame_name(flame: &Flame) -> String {
    let name = match &flame.label.module {
        Some(module) => frame_text(&format!("{} [{module}]", flame.label.name)),
        None => frame_text(&flame.label.name),
    };
    // Readers take a leading "# " for a comment and a trailing number for a count, and trim spaces.
    let could_be_misread = name.is_empty() || name.starts_with(['#', ' ']) || name.ends_with(char::is_numeric);
    if could_be_misread { format!("\"{name}\"") } else { name }
}

/// Gives each stack as `outermost;…;innermost COUNT`.
fn fold<'a>(
    flames: impl IntoIterator<Item = Flame<'a>>,
    unit: Unit,
    name: impl Fn(&Flame) -> String,
    mut emit: impl FnMut(String) -> io::Result<()>,
) -> io::Result<()> {
    let (mut path, mut so_far) = (Vec::new(), 0);
    for flame in flames {
        path.truncate(flame.depth);
        path.push(name(&flame));
        // Rounding the running sum keeps every total within a microsecond.
        let count = unit.count(so_far + flame.uncovered) - unit.count(so_far);
        so_far += flame.uncovered;
        if count > 0 {
            emit(format!("{} {count}", path.join(";")))?;
        }
    }
    Ok(())
}

pub fn write_folded(tree: &FlameTree, unit: Unit, out: &mut dyn Write) -> io::Result<()> {
    fold(tree.flames(0), unit, frame_name, |line| writeln!(out, "{line}"))
}

/// Warm for the user's own code and cool for the rest, in a shade that a module keeps.
fn colour(flame: &Flame) -> Color {
    let module = flame.label.module.as_deref().unwrap_or_else(|| flame.label.name.trim_matches(['[', ']']));
    let shade = (xxhash_rust::xxh3::xxh3_64(module.as_bytes()) % 48) as u8;
    match flame.origin {
        Origin::Tool => Color::new(214, 214, 214),
        Origin::Own => Color::new(250, 165 + shade, 90 + shade / 2),
        Origin::System => Color::new(150 + shade, 190 + shade / 2, 232),
    }
}

fn draw(
    tree: &FlameTree,
    unit: Unit,
    [title, subtitle]: [&str; 2],
    name: impl Fn(&Flame) -> String,
    colour: impl Fn(&Flame) -> Color,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut flames: Vec<Flame> = tree.flames(tree.total() / NARROWEST).collect();
    let mut palette = PaletteMap::default();
    palette.insert("", Color::new(214, 214, 214));
    for flame in &flames {
        palette.insert(name(flame), colour(flame));
    }
    // Roots too narrow to draw still count towards the whole.
    let rest = tree.total() - flames.iter().filter(|it| it.depth == 0).map(|it| it.total).sum::<i64>();
    let label = tree::Label { name: "[too small to draw]".into(), module: None };
    let (label, origin) = (&label, Origin::Tool);
    flames.push(Flame { label, origin, depth: 0, total: rest, uncovered: rest, before: rest });
    let mut lines = Vec::new();
    fold(flames, unit, name, |line| {
        lines.push(line);
        Ok(())
    })?;
    let mut options = Options::default();
    (options.title, options.subtitle) = (frame_text(title), Some(frame_text(subtitle)));
    // Drawn upwards, one deep and narrow stack would push all that matters off the first screen.
    options.direction = Direction::Inverted;
    options.count_name = frame_text(unit.count_name());
    options.name_type = String::new();
    options.text_truncate_direction = TextTruncateDirection::Right;
    options.bgcolors = Some(BackgroundColor::Flat(Color::new(255, 255, 255)));
    options.stroke_color = StrokeColor::Color(Color::new(255, 255, 255));
    options.palette_map = Some(&mut palette);
    options.deterministic = true;
    // A flame chart keeps the order of its lines, from the last to the first.
    options.flame_chart = true;
    inferno::flamegraph::from_lines(&mut options, lines.iter().rev().map(String::as_str), out)
}

pub fn write_svg(tree: &FlameTree, unit: Unit, scope: &str, out: &mut dyn Write) -> io::Result<()> {
    let title = format!("{}: {scope}", unit.full_text(tree.total()));
    let key = format!("Width is {}. Orange is your own code, blue is the system's. Click to zoom.", unit.width());
    draw(tree, unit, [&title, &key], frame_name, colour, out)
}

/// Red for more time and blue for less, the deeper the larger a part of `largest` the change is.
fn change_colour(change: i64, largest: i64) -> Color {
    let strength = (change.abs() as f64 / largest.max(1) as f64).min(1.0).sqrt();
    let deepest = if change > 0 { [240.0, 110.0, 80.0] } else { [90.0, 160.0, 230.0] };
    let [red, green, blue] = deepest.map(|deepest| (232.0 + (deepest - 232.0) * strength) as u8);
    Color::new(red, green, blue)
}

/// Of a [`FlameTree::of_change`]. Inferno's own mode for this would show only each box's own change, and as a share.
pub fn write_change_svg(tree: &FlameTree, unit: Unit, scope: &str, out: &mut dyn Write) -> io::Result<()> {
    let [before, vanished] = [tree.total_before(), tree.vanished()].map(|amount| unit.text(amount));
    let title = format!("From {before} to {}: {scope}", unit.full_text(tree.total()));
    let mut key = format!("Width is {} after. Red grew, blue shrank. Click to zoom.", unit.width());
    key.extend((tree.vanished() > 0).then(|| format!(" Not drawn: {vanished} in calls made only before.")));
    let change = |flame: &Flame| flame.total - flame.before;
    let largest = tree.flames(tree.total() / NARROWEST).map(|flame| change(&flame).abs()).max().unwrap_or(0);
    let name = |flame: &Flame| {
        let (sign, new) = (if change(flame) > 0 { "+" } else { "" }, if flame.before == 0 { ", new" } else { "" });
        match change(flame) {
            0 => frame_name(flame),
            change => format!("{} {sign}{}{new}", frame_name(flame), frame_text(&unit.text(change))),
        }
    };
    // A small change must not look alarming for want of a larger one.
    let largest = largest.max(tree.total() / 4);
    draw(tree, unit, [&title, &key], name, |flame| change_colour(change(flame), largest), out)
}
