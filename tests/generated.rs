//! Keeps the generated part of a page of the manual current.

use std::{env, fs};

const MARK: &str = "<!-- The rest is generated. `make docs` updates it. -->\n\n";

pub fn check(page: &str, generated: &str) {
    let file = format!("{}/../docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let text = fs::read_to_string(&file).unwrap();
    let (written, old) = text.split_once(MARK).unwrap();
    if env::var_os("RTAU_TEST_UPDATE_DOCS").is_some() {
        fs::write(file, [written, MARK, generated].concat()).unwrap();
    } else {
        assert_eq!(old, generated, "docs/{page} is out of date; run `make docs`");
    }
}
