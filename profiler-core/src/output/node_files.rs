//! Where the profiles of a node's processes go: KTAU's `Kprofile` directories.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::Once;

use rtau_writer::{Profile, kernel, write_profile_of_run};

use super::place::Place;
use crate::settings::warnings;
use crate::sys::progress;

/// Writes into `RTAU_KERNEL_DIR`, or else into `beside`, where the rank's own files went.
pub(crate) fn write(place: &Place, beside: &Path, (whole, each): (Profile, impl Iterator<Item = Profile> + Clone)) {
    static SAID: Once = Once::new();
    let write_into = |directory: &Path| -> io::Result<()> {
        let [per_process, wide] = kernel::node_directories(Path::new(""), place.rank).map(|folder| [folder]);
        let (files, mut written) = (place.files_in(directory), HashSet::new());
        write_profile_of_run(&files, &wide, &whole)?;
        for profile in each.clone() {
            write_profile_of_run(&files, &per_process, &profile)?;
            written.insert(profile.id);
            progress::note();
        }
        place.rank_files(files).clear_node(&per_process[0], |id| !written.contains(&id));
        Ok(())
    };
    let wanted = place.kernel_directory().unwrap_or_else(|| beside.to_owned());
    let Err(error) = write_into(&wanted) else { return };
    let is_saved = wanted != beside && write_into(beside).is_ok();
    SAID.call_once(|| {
        let instead = if is_saved { format!("; they go to {} instead", beside.display()) } else { String::new() };
        warnings::say(format_args!(
            "cannot write the node's profiles to {}: {error}{instead}; set RTAU_KERNEL_DIR to a writable directory",
            wanted.display()
        ));
    });
}
