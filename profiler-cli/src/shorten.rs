//! Makes long Rust and C++ names fit, giving up the least telling parts first.

use console::measure_text_width;
use rtau_writer::names::OPENMP_MARK;

/// `name` in at most `width` columns. Parameters go first, then generic arguments, then leading modules.
pub fn shorten(name: &str, width: usize) -> String {
    let fits = |name: &str| measure_text_width(name) <= width;
    let steps: [fn(&str) -> String; 4] =
        [|name| collapse(name, '(', ')'), without_trait, |name| collapse(name, '<', '>'), without_return_type];
    let mut name = name.to_owned();
    for step in steps {
        if fits(&name) {
            return name;
        }
        name = step(&name);
    }
    if fits(&name) {
        return name;
    }
    let mut tails = name.match_indices("::").map(|(at, _)| &name[at..]);
    match tails.find(|tail| measure_text_width(tail) < width) {
        Some(tail) => format!("…{tail}"),
        None => console::truncate_str(name.rsplit("::").next().unwrap_or(&name), width, "…").into_owned(),
    }
}

/// Replaces what stands in each outermost pair of brackets. Unbalanced ones, as in `operator<`, are left alone.
fn collapse(name: &str, open: char, close: char) -> String {
    let (mut short, mut depth, mut start) = (String::new(), 0_usize, 0);
    for (at, c) in name.char_indices() {
        if c == open {
            if depth == 0 {
                start = at;
            }
            depth += 1;
        } else if depth == 0 {
            short.push(c);
        } else if c == close && !name[..at].ends_with('-') {
            depth -= 1;
            if depth == 0 {
                // What follows `::` is a part of the path, such as `(closure)`.
                let is_in_path = open == '(' && short.ends_with("::");
                let is_kept = at - start <= 2 || is_in_path || name[start..].starts_with(OPENMP_MARK.trim_start());
                if is_kept { short.push_str(&name[start..=at]) } else { short.extend([open, '…', close]) }
            }
        }
    }
    if depth > 0 { short + &name[start..] } else { short }
}

/// `<Type as Trait>::method` becomes `Type::method`.
fn without_trait(name: &str) -> String {
    let parts = || Some((name.strip_prefix('<')?.split_once(" as ")?.0, name.rsplit_once(">::")?.1));
    parts().map_or_else(|| name.to_owned(), |(owner, method)| format!("{owner}::{method}"))
}

/// `void solve(…) C` becomes `solve(…)`.
fn without_return_type(name: &str) -> String {
    let is_more_than_a_function = ["operator", " : ", " => "].iter().any(|mark| name.contains(mark));
    match (name.find('('), name.rfind(')')) {
        (Some(open), Some(close)) if open < close && !name[..open].ends_with(' ') && !is_more_than_a_function => {
            name[name[..open].rfind(' ').map_or(0, |space| space + 1)..=close].to_owned()
        }
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_telling_parts_go_first() {
        let cpp = "std::vector<double> app::Grid<double, 3>::relax(const std::vector<double> &, int) const";
        assert_eq!(shorten(cpp, 200), cpp);
        assert_eq!(shorten(cpp, 60), "std::vector<double> app::Grid<double, 3>::relax(…) const");
        assert_eq!(shorten(cpp, 30), "app::Grid<…>::relax(…)");
        assert_eq!(shorten(cpp, 20), "…::Grid<…>::relax(…)");
        assert_eq!(shorten(cpp, 6), "relax…");
        assert_eq!(shorten("<app::Grid<f64> as app::solver::Smoother>::sweep", 30), "app::Grid<f64>::sweep");
        assert_eq!(shorten("app::solver::run::(closure)", 20), "…::run::(closure)");
    }

    #[test]
    fn any_name_fits_any_width() {
        for name in ["operator<(a, b)", ")(", "<<<", "a->b<c->d>::é漢字漢字", "<a as ", "::", "f<fn() -> u8>"] {
            for width in 1..20 {
                assert!(measure_text_width(&shorten(name, width)) <= width, "{name} in {width}");
            }
        }
    }
}
