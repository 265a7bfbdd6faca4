//! What a page keeps to itself, since it is made to be sent away: arguments, directories and the user's name.

use std::path::Path;

use rtau_analysis::Metadata;

const USER_KEYS: [&str; 4] = ["username", "user", "logname", "user name"];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Privacy {
    #[default]
    Guarded,
    Open,
}

impl Privacy {
    /// The pairs that may be shown.
    pub fn metadata(self, metadata: &Metadata) -> Vec<(String, String)> {
        let pairs = metadata.readable_pairs();
        let is_user = |key: &str| USER_KEYS.contains(&key.to_lowercase().as_str());
        let users: Vec<String> = pairs.iter().filter(|(key, _)| is_user(key)).map(|(_, name)| name.clone()).collect();
        let names_user = |value: &str| {
            value
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|word| users.iter().any(|user| user == word && !word.is_empty()))
        };
        let show = |(key, value): (String, String)| {
            let lowercase = key.to_lowercase();
            let is_place =
                ["cwd", "pwd", "dir", "directory", "path", "_file", "_conf"].iter().any(|end| lowercase.ends_with(end));
            let has_arguments = ["command", "argument", "argv", "cmdline"].iter().any(|word| lowercase.contains(word));
            if self == Self::Open {
                Some((value, key))
            } else if key == "Executable" {
                Some((self.file(&value).to_owned(), key))
            } else if key.starts_with("rtau ") {
                Some((self.text(&value), key))
            } else {
                let is_private =
                    is_place || has_arguments || is_user(&key) || names_user(&value) || self.text(&value) != value;
                (!is_private).then(|| (value, self.text(&key)))
            }
        };
        pairs.into_iter().filter_map(show).map(|(value, key)| (key, value)).collect()
    }

    /// A file's name, or its whole path.
    pub fn file(self, path: &str) -> &str {
        let name = Path::new(path).file_name().and_then(|name| name.to_str());
        name.filter(|_| self == Self::Guarded).unwrap_or(path)
    }

    /// The text with each path in it cut to its last part.
    pub fn text(self, text: &str) -> String {
        if self == Self::Open {
            return text.to_owned();
        }
        let is_edge = |character: char| character.is_whitespace() || "`'\"=,;()<>[]{}".contains(character);
        let cut = |word: &str| {
            // After a compiler's flag or a scheme, as in `-I/usr/include` and `file:///data`.
            let is_path =
                word.starts_with(['/', '~', '.', '-']) || word.contains(":/") || word.matches('/').count() > 1;
            let name = word.rsplit_once('/').filter(|(folder, _)| is_path && !folder.is_empty());
            name.map_or(word, |(_, name)| name).to_owned()
        };
        // In a location, braces show how far a path with spaces goes.
        let mut parts = text.split("[{");
        let first = parts.next().unwrap_or_default().to_owned();
        let located = parts.fold(first, |before, part| match part.split_once('}') {
            Some((path, rest)) => format!("{before}[{{{}}}{rest}", self.file(path)),
            None => format!("{before}[{{{part}"),
        });
        located.split_inclusive(is_edge).map(cut).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lose_their_directories_and_other_slashes_stay() {
        let texts = [
            "UNRESOLVED /home/ann/lib/a.so",
            "f [{/home/ann lee/a.c} {3}]",
            "Bytes <file=../in/x>",
            "I/O is 3 MB/s, a / b",
        ];
        let cut = ["UNRESOLVED a.so", "f [{a.c} {3}]", "Bytes <file=x>", "I/O is 3 MB/s, a / b"];
        assert_eq!(texts.map(|text| Privacy::Guarded.text(text)), cut);
        assert_eq!(texts.map(|text| Privacy::Open.text(text)), texts);
    }
}
