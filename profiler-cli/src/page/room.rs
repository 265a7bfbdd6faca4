//! Keeps users' text within its share of the page's size.

use super::document::embedded_bytes;

/// Cuts texts to fit, and remembers whether it had to.
#[derive(Default)]
pub struct Room {
    pub has_cut: bool,
}

impl Room {
    /// The start of `text` that takes at most `bytes` in the page, with `…` if that is not all.
    pub fn fit(&mut self, text: &str, bytes: usize) -> String {
        let mut used = 0;
        let overflow = text.char_indices().find(|&(_, c)| {
            used += embedded_bytes(c);
            used > bytes
        });
        self.has_cut |= overflow.is_some();
        overflow.map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
    }
}

/// The most that each of `texts` may take if together they get `bytes`. Short ones leave their rest to the long ones.
pub fn allowance<'a>(texts: impl IntoIterator<Item = &'a str>, mut bytes: usize) -> usize {
    let mut sizes: Vec<usize> = texts.into_iter().map(|text| text.chars().map(embedded_bytes).sum()).collect();
    sizes.sort_unstable();
    for (done, size) in sizes.iter().enumerate() {
        let even_share = bytes / (sizes.len() - done);
        if *size > even_share {
            return even_share;
        }
        bytes -= size;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_longest_texts_are_cut() {
        assert_eq!(allowance(["ab", "abcdefghij", "<<"], 24), usize::MAX);
        assert_eq!(allowance(["ab", "abcdefghij", "<<"], 16), 7);

        let mut room = Room::default();
        assert_eq!((room.fit("abcdefg", 7).as_str(), room.has_cut), ("abcdefg", false));
        assert_eq!((room.fit("<<", 7).as_str(), room.has_cut), ("<…", true));
        assert_eq!(room.fit("é漢字", 7), "é漢…");
    }
}
