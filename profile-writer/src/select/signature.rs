//! TAU's names for C and C++ functions, such as `void work(int) C`, which select files made for TAU hold.
//!
//! Our names come from symbols: `work` for C, and `Grid::at(int, double const*) const` for C++.

use super::matches;
use crate::{sort, strings};

/// What identifies a function in either spelling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Signature {
    name: String,
    /// Each with its words sorted, since `const int` and `int const` are one type. `None` if they are not given.
    parameters: Option<Vec<String>>,
}

impl Signature {
    pub(super) fn parse(text: &str) -> Self {
        let text = text.strip_suffix(" C").unwrap_or(text);
        let Some((start, parameters)) = split_parameters(text) else {
            return Self { name: text.to_owned(), parameters: None };
        };
        // The result's type ends at the last space, `*` or `&` outside brackets. An operator's name may hold those.
        let head = strings::split_once(start, "operator").map_or(start, |(head, _)| head);
        let name_start = head.len() - split_outside_brackets(head, b" *&").last().map_or(0, |name| name.len());
        let mut types = Vec::new();
        for parameter in split_outside_brackets(parameters, b",") {
            let words = sorted_words(parameter);
            if !["", "void"].contains(&words.as_str()) {
                types.push(words);
            }
        }
        Self { name: strings::replace_each(start[name_start..].to_owned(), &[(" ", "")]), parameters: Some(types) }
    }

    /// Whether this pattern is a signature, and names `function`.
    pub(super) fn matches(&self, function: &Self) -> bool {
        let Some(wanted) = &self.parameters else { return false };
        let has_parameters = match &function.parameters {
            Some(found) => wanted == found || wanted == &["#"],
            // Nothing is known of a C function's, so `int #(int)` would match every one.
            None => self.name != "#",
        };
        has_parameters && matches(&self.name, &function.name, '#')
    }
}

/// What stands before the last parentheses, and what is in them. Only qualifiers such as `const` may follow.
fn split_parameters(text: &str) -> Option<(&str, &str)> {
    let (inside, qualifiers) = text.rsplit_once(')')?;
    let mut depth = 1;
    let is_opening = |character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    };
    let open = inside.rfind(is_opening)?;
    let is_qualifier = |word| ["const", "volatile", "&", "&&", "noexcept"].contains(word);
    (open > 0 && strings::words(qualifiers, char::is_whitespace).iter().all(is_qualifier))
        .then(|| (inside[..open].trim_end(), &inside[open + 1..]))
}

fn split_outside_brackets<'a>(text: &'a str, separators: &[u8]) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, byte) in text.as_bytes().iter().enumerate() {
        depth += i32::from(b"<([".contains(byte)) - i32::from(b">)]".contains(byte));
        if depth == 0 && separators.contains(byte) {
            parts.push(&text[start..at]);
            start = at + 1;
        }
    }
    parts.push(&text[start..]);
    parts
}

fn sorted_words(parameter: &str) -> String {
    let spaced = strings::replace_each(parameter.to_owned(), &[("*", " * "), ("&", " & ")]);
    let mut words = strings::words(&spaced, char::is_whitespace);
    words.retain(|word| !["struct", "class", "enum"].contains(word));
    sort::by(&mut words, Ord::cmp);
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_names_its_function_and_no_overload() {
        let cases = [
            ("void work(int) C", "work", true),
            ("char **split(const char *, void (*)(int, int)) C", "split", true),
            ("int main(int, char **)", "main", true),
            ("int MPI_Send(void) C", "MPI_Send()", true),
            ("void work(int) C", "worker", false),
            ("double Grid::at(int, const double *) const", "Grid::at(int, double const*) const", true),
            ("double Grid::at(int) const", "Grid::at(long) const", false),
            ("std::pair<int, int> ends(void)", "ends()", true),
            ("Vec &Vec::operator*=(double)", "Vec::operator*=(double)", true),
            ("void sort_#(#)", "sort_fast(int*, int)", true),
            ("int #(int)", "work", false),
            ("work", "work(int)", false),
        ];
        for (pattern, name, is_match) in cases {
            assert_eq!(Signature::parse(pattern).matches(&Signature::parse(name)), is_match, "{pattern} and {name}");
        }
    }
}
