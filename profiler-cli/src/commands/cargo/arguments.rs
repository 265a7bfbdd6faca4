//! The few of Cargo's arguments that matter here. Cargo checks them all.

use std::ffi::OsString;

use anyhow::{Result, bail};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Build,
    Run,
    Test,
}

pub struct Arguments {
    pub action: Action,
    pub command: String,
    options: Vec<Argument>,
    /// From `--`, or the first word that `cargo run` would hand to the program.
    for_program: Vec<OsString>,
}

struct Argument {
    name: String,
    value: Option<String>,
}

const WITH_VALUE: &str = "-p --package --exclude -F --features --bin --example --test --bench --target --target-dir \
    --profile -m --manifest-path --config --color --message-format -j --jobs -Z --artifact-dir";

fn takes_value(name: &str) -> bool {
    WITH_VALUE.split(' ').any(|known| known == name)
}

impl Arguments {
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let command = words.first().map(|word| word.to_string_lossy().into_owned()).unwrap_or_default();
        let action = match command.as_str() {
            "build" | "b" => Action::Build,
            "run" | "r" => Action::Run,
            "test" | "t" | "bench" => Action::Test,
            _ if command.starts_with('+') => bail!("choose the toolchain with RUSTUP_TOOLCHAIN={}", &command[1..]),
            _ => bail!("`rtau cargo` takes build, run, test or bench, not {command:?}"),
        };
        let mut rest = &words[1..];
        let mut options: Vec<Argument> = Vec::new();
        while let Some(word) = rest.first().and_then(|word| word.to_str()) {
            match options.last_mut() {
                Some(Argument { name, value: value @ None }) if takes_value(name) && !word.starts_with('-') => {
                    *value = Some(word.to_owned());
                }
                _ if word == "--" || action == Action::Run && !word.starts_with('-') => break,
                _ => options.extend(split(word)),
            }
            rest = &rest[1..];
        }
        let arguments = Self { action, command, options, for_program: rest.to_vec() };
        if arguments.has(&["--select"]) {
            bail!("--select goes before the command: rtau cargo --select FILE {}", arguments.command);
        }
        Ok(arguments)
    }

    fn named(&self, names: &[&str]) -> impl Iterator<Item = &Argument> {
        self.options.iter().filter(|option| names.contains(&option.name.as_str()))
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.named(names).next().is_some()
    }

    pub fn values(&self, names: &[&str]) -> Vec<&str> {
        self.named(names).filter_map(|option| option.value.as_deref()).collect()
    }

    pub fn without(&self, names: &[&str]) -> Vec<OsString> {
        let kept = self.options.iter().filter(|option| option.value.is_none() || !names.contains(&&*option.name));
        kept.flat_map(Argument::words).map(OsString::from).chain(self.for_program.iter().cloned()).collect()
    }

    pub fn for_workspace(&self) -> Vec<&str> {
        let names = &["-m", "--manifest-path", "--config", "--offline", "--locked", "--frozen", "-Z"];
        self.named(names).flat_map(Argument::words).collect()
    }

    pub fn for_configuration(&self) -> Vec<&str> {
        self.named(&["--config", "-Z"]).flat_map(Argument::words).collect()
    }

    pub fn for_packages(&self) -> Vec<&str> {
        let packages = self.named(&["-p", "--package", "--workspace", "--all", "--exclude"]);
        let features = self.named(&["-F", "--features", "--all-features", "--no-default-features"]);
        // `cargo tree` has another meaning for the old spelling.
        let respell = |word| if word == "--all" { "--workspace" } else { word };
        packages.chain(features).flat_map(Argument::words).map(respell).collect()
    }

    pub fn wants_help(&self) -> bool {
        self.has(&["-h", "--help"])
    }

    pub fn is_offline(&self) -> bool {
        self.has(&["--offline", "--frozen"])
    }

    pub fn builds_tests(&self) -> bool {
        self.action == Action::Test || self.has(&["--test", "--tests", "--bench", "--benches", "--all-targets"])
    }

    pub fn profile(&self) -> &str {
        match self.values(&["--profile"]).pop() {
            // Cargo refuses any other name, and it must not be taken for a path before that.
            Some(name) if name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) && !name.is_empty() => name,
            _ if self.has(&["-r", "--release"]) => "release",
            _ if self.command == "bench" => "bench",
            _ if self.action == Action::Test => "test",
            _ => "dev",
        }
    }

    /// The directory in which Cargo puts the programs.
    pub fn profile_directory(&self) -> &str {
        match self.profile() {
            "dev" | "test" => "debug",
            "bench" => "release",
            name => name,
        }
    }
}

impl Argument {
    fn words(&self) -> impl Iterator<Item = &str> {
        [self.name.as_str()].into_iter().chain(self.value.as_deref())
    }
}

/// `--name=value`, or a run of letters such as `-rpsolver`.
fn split(word: &str) -> Vec<Argument> {
    let argument = |name: &str, value: Option<&str>| Argument { name: name.into(), value: value.map(Into::into) };
    let Some(letters) = word.strip_prefix('-').filter(|rest| rest.starts_with(char::is_alphabetic)) else {
        let pair = word.split_once('=').filter(|(name, _)| takes_value(name) || *name == "--select");
        return vec![pair.map_or_else(|| argument(word, None), |(name, value)| argument(name, Some(value)))];
    };
    let mut arguments = Vec::new();
    for (index, letter) in letters.char_indices() {
        let (name, rest) = (format!("-{letter}"), &letters[index + letter.len_utf8()..]);
        if takes_value(&name) && !rest.is_empty() {
            arguments.push(argument(&name, Some(rest.trim_start_matches('='))));
            break;
        }
        arguments.push(argument(&name, None));
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn every_spelling_of_an_option_is_read() {
        let arguments = parse("test -qrpsolver filter --features=a,b -F c --all --target-dir out -- --offline");
        assert_eq!(arguments.for_packages(), ["-p", "solver", "--workspace", "--features", "a,b", "-F", "c"]);
        assert_eq!((arguments.profile_directory(), arguments.is_offline()), ("release", false));
        let rest = "-q -r -p solver filter --features a,b -F c --all -- --offline";
        assert_eq!(arguments.without(&["--target-dir"]), rest.split(' ').collect::<Vec<_>>());
    }

    #[test]
    fn the_programs_own_arguments_are_not_read() {
        let arguments = parse("run --bin app input --target x -r");
        assert_eq!((arguments.profile_directory(), arguments.has(&["--target"])), ("debug", false));
        assert_eq!(arguments.without(&["--target"]), ["--bin", "app", "input", "--target", "x", "-r"]);
    }
}
