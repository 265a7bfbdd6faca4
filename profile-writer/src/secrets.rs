//! Masks what looks like a password, a token or a key, before it is recorded.
//!
//! Profiles are shared far more widely than job scripts. The rules go by names and by well-known shapes, and leave
//! alone what HPC programs commonly call so: `--max-tokens 512`, `--sort-key time`, `--passes 3`.

use crate::strings;

/// What stands in place of a secret.
pub const MASK: &str = "***";

/// A name that ends so names a secret.
const ENDINGS: [&str; 16] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "credentials",
    "authorization",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "licensekey",
    "licencekey",
    "accountkey",
    "signature",
];
/// So does one whose last word is one of these. They are too short to look for inside words, as in `bypass`.
const LAST_WORDS: [&str; 8] = ["pass", "pw", "pwd", "key", "auth", "cookie", "sig", "pat"];
/// Unless the word before it is one of these.
const HARMLESS: [&str; 14] = [
    "sort",
    "group",
    "primary",
    "public",
    "partition",
    "join",
    "first",
    "second",
    "single",
    "multi",
    "low",
    "high",
    "band",
    "no",
];
/// A name that ends in one of these says where a secret is.
const PLACES: [&str; 6] = ["file", "path", "dir", "env", "stdin", "fd"];
/// How the tokens of well-known services start.
const PREFIXES: [&str; 12] =
    ["ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "hf_", "sk-", "xoxb-", "xoxp-", "AKIA", "eyJ"];
const SHORTEST_TOKEN: usize = 20;

/// The arguments, joined by spaces, with their secrets masked.
pub fn mask_command(arguments: &[impl AsRef<str>]) -> String {
    let mut previous = "";
    let masked = arguments.iter().map(AsRef::as_ref).map(|argument| {
        let option = std::mem::replace(&mut previous, argument);
        // An argument is one value, whatever spaces it holds.
        let is_named = |(name, value): &(&str, &str)| !name.contains([' ', '?', ':', '{']) && is_secret(name, value);
        match argument.split_once('=').filter(is_named) {
            _ if takes_secret(option, argument) => MASK.to_owned(),
            Some((name, _)) => format!("{name}={MASK}"),
            None => mask_text(argument),
        }
    });
    masked.collect::<Vec<_>>().join(" ")
}

/// The value of a metadata key, with its secrets masked.
pub fn mask_value(key: &str, value: &str) -> String {
    if is_secret(key, value) { MASK.to_owned() } else { mask_text(value) }
}

/// Masks the secrets in any text, such as a script after `sh -c`.
pub fn mask_text(text: &str) -> String {
    let (mut masked, mut previous, mut rest) = (String::new(), "", text);
    while let Some(start) = rest.find(|character: char| !character.is_whitespace()) {
        masked.push_str(&rest[..start]);
        rest = &rest[start..];
        let word_end = rest.find(char::is_whitespace).unwrap_or(rest.len());
        let word = &rest[..word_end];
        // In `password = x`, the name still waits for its value.
        if ["=", ":"].contains(&word) && names_secret(previous) {
            masked.push_str(word);
            (previous, rest) = ("password=", &rest[word_end..]);
            continue;
        }
        let is_scheme = |word: &str| ["bearer", "basic"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme));
        let is_labelled = previous.strip_suffix([':', '=']).is_some_and(|label| is_secret(label, word));
        let taken = if let Some(length) = header_length(previous, rest).filter(|_| !is_scheme(word) && word != MASK) {
            masked.push_str(MASK);
            length
        } else if takes_secret(previous, word) || is_labelled && !is_scheme(word) || previous == "Bearer" {
            masked.push_str(MASK);
            value_length(rest, &[])
        } else {
            mask_word(rest, word_end, &mut masked)
        };
        // `Authorization: Basic …` still has its secret to come.
        previous = if is_labelled && is_scheme(word) { "Bearer" } else { &rest[..taken] };
        rest = &rest[taken..];
    }
    masked + rest
}

/// The value of these HTTP headers has several words. It ends at the quote that `label` starts with, or with the line.
fn header_length(label: &str, value: &str) -> Option<usize> {
    ["authorization:", "cookie:"].iter().find(|header| label.to_ascii_lowercase().ends_with(**header))?;
    let quote = label.chars().find(|character| ['"', '\''].contains(character));
    Some(value.find([quote.unwrap_or('\n'), '\n']).unwrap_or(value.len()))
}

/// Whether `value` is the secret in `--name value`.
fn takes_secret(option: &str, value: &str) -> bool {
    option.starts_with('-') && !option.contains('=') && !value.starts_with("--") && is_secret(option, value)
}

/// Appends the word that starts `text`. Returns how much it took: more than the word if a quoted secret has spaces.
fn mask_word(text: &str, mut end: usize, masked: &mut String) -> usize {
    const SEPARATORS: [char; 5] = ['&', ';', ',', '?', '{'];
    let (mut at, mut name_start) = (0, 0);
    while let Some(character) = text[at..end].chars().next() {
        let (before, after) = (&text[name_start..at], at + character.len_utf8());
        let secret = if text[at..end].starts_with("://") {
            let address = &text[at + 3..end];
            // A password may hold a slash, and a path an at sign.
            let has_user = |length: &usize| {
                address[..*length].split(['/', '?', '#']).next().is_some_and(|user| {
                    user.len() == *length || user.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err())
                })
            };
            address
                .rfind('@')
                .filter(has_user)
                .or_else(|| address.find('@').filter(has_user))
                .map(|length| at + 3..at + 3 + length)
        } else if matches!(character, '=' | ':') && !text[at..].starts_with("::") && names_secret(before) {
            // In `--password=a,b` the comma is the password's. In `user=u,password=p,db=d` it ends a pair.
            let stops: &[char] = if name_start == 0 { &[] } else { &SEPARATORS[..3] };
            let value = after..after + value_length(&text[after..], stops);
            is_secret(before, &text[value.clone()]).then_some(value)
        } else if at == name_start {
            token_length(&text[at..end]).map(|length| at..at + length)
        } else {
            None
        };
        match secret {
            Some(secret) => {
                masked.push_str(&text[at..secret.start]);
                masked.push_str(MASK);
                (at, name_start, end) = (secret.end, secret.end, end.max(secret.end));
            }
            None => {
                masked.push(character);
                if SEPARATORS.contains(&character) || matches!(character, '=' | ':') {
                    name_start = after;
                }
                at = after;
            }
        }
    }
    end
}

/// Up to the closing quote, or else to a space or one of `stops`.
fn value_length(text: &str, stops: &[char]) -> usize {
    let quoted = ['"', '\''].into_iter().find_map(|quote| Some(text.strip_prefix(quote)?.find(quote)? + 2));
    quoted
        .or_else(|| text.find(|character: char| character.is_whitespace() || stops.contains(&character)))
        .unwrap_or(text.len())
}

fn token_length(text: &str) -> Option<usize> {
    PREFIXES.iter().find(|prefix| text.starts_with(**prefix))?;
    let length = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)).count();
    // `hf_convergence_study_2.inp` is a file. A token has a long run of letters and digits, capitals among them.
    let is_random = |part: &str| part.len() >= 16 && part.bytes().any(|byte| byte.is_ascii_uppercase());
    let whole = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte)).count();
    (length >= SHORTEST_TOKEN && text[..length].split(['_', '-']).any(is_random)).then_some(whole)
}

/// `--pass 2` counts passes, and `--auth off` is a switch.
fn is_secret(name: &str, value: &str) -> bool {
    let is_count = value.len() <= 2 && value.parse::<u8>().is_ok();
    let is_switch =
        ["", "true", "false", "on", "off", "yes", "no", "none"].iter().any(|word| value.eq_ignore_ascii_case(word));
    // `PWD` is the shell's directory, and an ODBC password.
    let is_directory = name.ends_with("PWD") && value.starts_with('/');
    let has_login = ["-u", "--user"].contains(&name) && value.contains(':');
    // `TOKEN_PROD=x` is one, and `TOKEN_LIMIT=512` is not.
    let is_token = value.parse::<f64>().is_err() && name.split(['_', '-']).any(|word| word == "TOKEN");
    let is_place = PLACES.iter().any(|place| name.to_ascii_lowercase().ends_with(place));
    has_login || (names_secret(name) || is_token && !is_place) && !is_count && !is_switch && !is_directory
}

fn names_secret(name: &str) -> bool {
    const LONGEST_NAME: usize = 80;
    let name = name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME))..].to_ascii_lowercase();
    let words = strings::words(&name, |character| !character.is_ascii_alphabetic());
    let Some((last, before)) = words.split_last() else { return false };
    let is_harmless = before.last().is_some_and(|word| HARMLESS.contains(word)) || PLACES.contains(last);
    let joined = words.join("");
    let has_secret_word = LAST_WORDS.contains(last) || before.iter().any(|word| ["password", "secret"].contains(word));
    !is_harmless && (has_secret_word || ENDINGS.iter().any(|ending| joined.ends_with(ending)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_in_each_form() {
        let cases: [(&[&str], &str); 22] = [
            (&["-H", "Authorization: token abc", "-n", "4"], "-H Authorization: *** -n 4"),
            (&["sh", "-c", "curl -H 'Cookie: a=1; sid=abc' url"], "sh -c curl -H 'Cookie: ***' url"),
            (&["https://u:a#b@h/", "https://u:a?b@h/"], "https://***@h/ https://***@h/"),
            (&["https://h?mail=a@b"], "https://h?mail=a@b"),
            (&["TOKEN_PROD=abc", "TOKEN_LIMIT=512", "TOKEN_FILE=t"], "TOKEN_PROD=*** TOKEN_LIMIT=512 TOKEN_FILE=t"),
            (&["app", "--api-token=abc", "in.dat"], "app --api-token=*** in.dat"),
            (&["app", "--Password", "two words", "-v"], "app --Password *** -v"),
            (&["app", "--password=two words"], "app --password=***"),
            (&["app", "-key", "-abc"], "app -key ***"),
            (
                &["env", "AWS_SECRET_ACCESS_KEY=a/b+c", "PGPASSWORD=a,b;c"],
                "env AWS_SECRET_ACCESS_KEY=*** PGPASSWORD=***",
            ),
            (&["--db=postgres://me:p@ss/w@host:5432/db"], "--db=postgres://***@host:5432/db"),
            (&["https://token@host/a@b"], "https://***@host/a@b"),
            (&["https://host/data?n=3&sig=abc&m=4"], "https://host/data?n=3&sig=***&m=4"),
            (&["--opts", "user=u,password=p4,db=d"], "--opts user=u,password=***,db=d"),
            (&["sh", "-c", "app --secret 'a b' --apiKey=\"c d\" x"], "sh -c app --secret *** --apiKey=*** x"),
            (&["-H", "Authorization: Bearer abc"], "-H Authorization: Bearer ***"),
            (&[r#"{"n":1,"token":"a b","password": "c"}"#], r#"{"n":1,"token":***,"password": ***}"#),
            (&["app", "ghp_0123456789abcdefghijABCDEFGHIJ012345"], "app ***"),
            (&["Server=x;Pwd=abc;", "password = abc"], "Server=x;Pwd=***; password = ***"),
            (&["--user", "bob:abc", "--user", "bob"], "--user *** --user bob"),
            (&["PASSWORD2=abc", "--secret-key-base", "abc"], "PASSWORD2=*** --secret-key-base ***"),
            (&["--pässe=é", "--token=é"], "--pässe=é --token=***"),
        ];
        for (arguments, masked) in cases {
            assert_eq!(mask_command(arguments), masked);
        }
    }

    #[test]
    fn ordinary_arguments_stay() {
        let line = "app --max-tokens 512 --sort-key time --passes 3 --pass 2 --bypass cache --keyword x --token-file t.txt \
                    --auth off --ask-password --n 4 PWD=/home hf_convergence_study_2024.inp https://host:80/a@b C:/x key::load --password-file p.txt";
        assert_eq!(mask_command(&line.split(' ').collect::<Vec<_>>()), line);
        assert_eq!(mask_text(line), line);
    }

    #[test]
    fn metadata_is_masked_by_its_key_or_its_value() {
        let pairs = [("DB password", "x y"), ("source", "ftp://a:b@host/f"), ("mesh", "wing.msh")];
        assert_eq!(pairs.map(|(key, value)| mask_value(key, value)), ["***", "ftp://***@host/f", "wing.msh"]);
    }
}
