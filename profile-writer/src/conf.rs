//! `tau.conf`: settings in a file, which override the environment as they do in TAU.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use crate::{FileError, strings, typed_file};

/// The variable that holds the directory in which `rtau run` was started.
pub const RUN_START: &str = "RTAU_RUN_START";

/// The settings of one file.
#[derive(Default)]
pub struct Conf {
    /// The file, if there is one.
    pub path: Option<PathBuf>,
    /// Each setting's value and line. A later line replaces an earlier one.
    values: HashMap<String, (String, usize)>,
    /// The lines that are ignored, and why.
    pub errors: Vec<FileError>,
}

impl Conf {
    /// Reads the first file that exists. One that `TAU_CONF` names must exist.
    pub fn find(is_setting: impl Fn(&str) -> bool) -> Self {
        let named = env::var_os("TAU_CONF").filter(|path| !path.is_empty()).map(PathBuf::from);
        let here = named.clone().unwrap_or("tau.conf".into());
        // A script under `rtau run` may have changed its directory since.
        let start = env::var_os(RUN_START).map(PathBuf::from).filter(|it| !here.exists() && it.join(&here).is_file());
        let directories = [
            Some(PathBuf::new()),
            env::current_exe().ok().and_then(|program| program.parent().map(Path::to_owned)),
            env::var_os("TAU_ROOT").map(|root| Path::new(&root).join("tau_system_defaults")),
        ];
        let usual =
            || directories.into_iter().flatten().map(|place| place.join("tau.conf")).find(|path| path.is_file());
        let Some(path) = start.as_ref().map(|start| start.join(here)).or(named).or_else(usual) else {
            return Self::default();
        };
        let mut conf = match typed_file::read(&path) {
            Ok(text) => Self::parse(path, &text, is_setting),
            Err(error) => Self { errors: vec![error], ..Self::default() },
        };
        start.inspect(|start| conf.start_paths_at(&start.to_string_lossy()));
        conf
    }

    fn start_paths_at(&mut self, directory: &str) {
        for (name, (value, _)) in self.values.iter_mut().filter(|(_, (value, _))| !value.starts_with('/')) {
            match name.as_str() {
                "PROFILEDIR" | "TRACEDIR" | "RTAU_KERNEL_DIR" if !value.is_empty() => {
                    *value = format!("{}/{value}", strings::replace_each(directory.to_owned(), &[("%", "%%")]));
                }
                "TAU_SELECT_FILE" if !value.is_empty() => *value = format!("{directory}/{value}"),
                _ => {}
            }
        }
    }

    fn parse(path: PathBuf, text: &str, is_setting: impl Fn(&str) -> bool) -> Self {
        let mut conf = Self::default();
        for (number, line) in typed_file::lines(text) {
            let line = line.split_once('#').map_or(line, |(setting, _comment)| setting);
            let Some((name, value)) = line.split_once('=') else {
                conf.errors.push(FileError::at_line(&path, number, format_args!("expected NAME=value, not {line:?}")));
                continue;
            };
            // Lines are often pasted from a job script.
            let name = name.trim().to_uppercase().trim_start_matches("EXPORT ").trim_start().to_owned();
            let value = typed_file::unquote(value.trim());
            if !is_setting(&name) {
                conf.errors.push(FileError::at_line(&path, number, format_args!("rtau has no setting {name:?}")));
            } else if needs_shell(value) {
                let cause =
                    format_args!("{name}={value} needs a shell, and none expands $ or ~ in this file; write it out");
                conf.errors.push(FileError::at_line(&path, number, cause));
            } else {
                conf.values.insert(name, (value.to_owned(), number));
            }
        }
        Self { path: Some(path), ..conf }
    }

    /// What the file gives for a setting.
    pub fn value(&self, setting: &str) -> Option<&str> {
        self.values.get(setting).map(|(value, _)| value.as_str())
    }

    /// Puts the file and the line before a complaint about a setting, if the setting came from here.
    pub fn locate(&self, setting: &str, complaint: impl ToString) -> String {
        match (&self.path, self.values.get(setting)) {
            (Some(path), Some(&(_, line))) => FileError::at_line(path, line, complaint.to_string()).to_string(),
            _ => complaint.to_string(),
        }
    }
}

fn needs_shell(value: &str) -> bool {
    let starts_name = |rest: &str| rest.starts_with(|first: char| first.is_ascii_alphabetic() || "_{(".contains(first));
    value.starts_with('~') || value.split('$').skip(1).any(starts_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_type_it_reads_like_a_clean_one() {
        let text =
            "\u{feff}# run 7\r\n\r\n export  tau_a = \"two words\"  # why\r\nTAU_B=1\r\nTAU_B=x=y\r\nTAU_C\r\nTAU_D=1";
        let conf = Conf::parse("tau.conf".into(), text, |name| name != "TAU_D");
        assert_eq!([conf.value("TAU_A"), conf.value("TAU_B")], [Some("two words"), Some("x=y")]);
        let errors: Vec<_> = conf.errors.iter().map(ToString::to_string).collect();
        assert_eq!(
            errors,
            ["tau.conf:6: expected NAME=value, not \"TAU_C\"", "tau.conf:7: rtau has no setting \"TAU_D\""]
        );
        assert_eq!(conf.locate("TAU_B", "bad"), "tau.conf:5: bad");
    }

    #[test]
    fn a_value_that_needs_a_shell_is_refused_with_its_line() {
        let conf = Conf::parse("tau.conf".into(), "A=$HOME/runs\nB=~/runs\nC=x/${USER}\nD=5$", |_| true);
        assert_eq!(["A", "B", "C", "D"].map(|name| conf.value(name)), [None, None, None, Some("5$")]);
        let expected = "tau.conf:1: A=$HOME/runs needs a shell, and none expands $ or ~ in this file; write it out";
        assert_eq!(conf.errors[0].to_string(), expected);
    }
}
