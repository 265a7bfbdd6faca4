//! Variables that look like settings of rtau, but are none.

use std::ffi::OsString;

/// How the variables start that `rtau run`, `rtau cargo` and the tests set for themselves.
const OWN: [&str; 3] = ["RTAU_RUN_", "RTAU_CARGO_", "RTAU_TEST_"];
/// A cluster's module file says with these where a package is.
const OF_MODULE_FILES: [&str; 4] = ["RTAU_ROOT", "RTAU_HOME", "RTAU_DIR", "RTAU_VERSION"];

/// One line about all of them. `TAU_` variables are left alone, since TAU has many that rtau lacks.
pub(crate) fn complaint(
    variables: impl Iterator<Item = (OsString, OsString)>,
    settings: &[&'static str],
) -> Option<String> {
    let is_stray = |name: &str| {
        let is_known = settings.contains(&name) || OF_MODULE_FILES.contains(&name);
        name.starts_with("RTAU_") && !is_known && !OWN.iter().any(|own| name.starts_with(own))
    };
    let names = variables.filter(|(_, value)| !value.is_empty()).filter_map(|(name, _)| name.into_string().ok());
    let complain = |name: String| {
        format!("{name} is not a setting and has no effect (the nearest is {})", nearest(&name, settings))
    };
    names.filter(|name| is_stray(name)).map(complain).reduce(|all, one| format!("{all}; {one}"))
}

/// Prefixes do not count, because the wrong one is the likeliest slip.
fn nearest(name: &str, settings: &[&'static str]) -> &'static str {
    let stem = |name: &str| name.trim_start_matches("RTAU_").trim_start_matches("TAU_").to_ascii_uppercase();
    let likeness = |setting: &str| strsim::jaro_winkler(&stem(name), &stem(setting));
    settings.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    #[test]
    fn a_slip_a_wrong_prefix_or_half_a_name_leads_to_the_setting() {
        let names = ["RTAU_KERNAL", "RTAU_kernel_dir", "RTAU_TRACE", "RTAU_PROFILEDIR", "RTAU_SNAPSHOT"];
        assert_eq!(
            names.map(|name| nearest(name, Settings::NAMES)),
            ["RTAU_KERNEL", "RTAU_KERNEL_DIR", "TAU_TRACE", "PROFILEDIR", "RTAU_SNAPSHOT_INTERVAL"]
        );
    }

    #[test]
    fn settings_and_the_variables_of_rtau_tau_and_module_files_are_no_strays() {
        let others = ["RTAU_RUN_PID", "RTAU_RUN_COMMAND", "RTAU_CARGO_RUN", "RTAU_ROOT", "TAU_MAKEFILE"];
        let variables = Settings::NAMES.iter().chain(&others).map(|name| (name.into(), "1".into()));
        assert_eq!(complaint(variables.chain([("RTAU_EMPTY".into(), "".into())]), Settings::NAMES), None);
    }
}
