//! TAU's names for C and C++ functions, such as `void work(int) C`, which select files made for TAU hold.
//!
//! Our names come from symbols: `work` for C, and `Grid::at(int, double const*) const` for C++.

use super::matches;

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
        let head = start.find("operator").map_or(start, |at| &start[..at]);
        let name_start =
            outside_brackets(head).filter(|(_, it)| " *&".contains(*it)).last().map_or(0, |(at, _)| at + 1);
        let mut ends: Vec<usize> =
            outside_brackets(parameters).filter(|(_, it)| *it == ',').map(|(at, _)| at).collect();
        ends.push(parameters.len());
        let starts = [0].into_iter().chain(ends.iter().map(|end| end + 1));
        let each = starts.zip(&ends).map(|(start, &end)| sorted_words(&parameters[start..end]));
        let parameters = each.filter(|words| !["", "void"].contains(&words.as_str())).collect();
        Self { name: start[name_start..].replace(' ', ""), parameters: Some(parameters) }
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
    let is_qualifier = |word| ["const", "volatile", "&", "&&", "noexcept"].contains(&word);
    (open > 0 && qualifiers.split_whitespace().all(is_qualifier))
        .then(|| (inside[..open].trim_end(), &inside[open + 1..]))
}

fn outside_brackets(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0;
    text.char_indices().filter(move |&(_, character)| {
        depth += i32::from("<([".contains(character)) - i32::from(">)]".contains(character));
        depth == 0
    })
}

fn sorted_words(parameter: &str) -> String {
    let spaced = parameter.replace('*', " * ").replace('&', " & ");
    let mut words: Vec<&str> =
        spaced.split_whitespace().filter(|word| !["struct", "class", "enum"].contains(word)).collect();
    words.sort_unstable();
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
