//! String methods that the standard library compiles anew at each call. Every measured program builds this crate.

/// Makes each replacement in turn, in the result of those before it.
#[inline(never)]
pub(crate) fn replace_each(mut text: String, replacements: &[(&str, &str)]) -> String {
    for (from, to) in replacements {
        if contains(&text, from) {
            text = text.replace(from, to);
        }
    }
    text
}

#[inline(never)]
pub(crate) fn replace_characters(text: &str, is_unwanted: fn(char) -> bool, to: char) -> String {
    let mut replaced = String::with_capacity(text.len());
    for character in text.chars() {
        replaced.push(if is_unwanted(character) { to } else { character });
    }
    replaced
}

#[inline(never)]
pub(crate) fn contains(text: &str, part: &str) -> bool {
    text.contains(part)
}

#[inline(never)]
pub(crate) fn split_once<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    text.split_once(separator)
}

/// What lies between the separators, unless it is empty.
#[inline(never)]
pub(crate) fn words(text: &str, is_separator: fn(char) -> bool) -> Vec<&str> {
    let mut words = Vec::new();
    for word in text.split(is_separator) {
        if !word.is_empty() {
            words.push(word);
        }
    }
    words
}
