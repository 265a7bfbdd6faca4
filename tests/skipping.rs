//! How a test says that it checks nothing here. The test targets of every package include this file.

use std::io::Write;

/// Unlike `eprintln!`, this also shows when the test passes. `make test` lists all such lines at its end.
pub fn skip(why: &str) {
    let line = format!("SKIPPED {}: {why}\n", std::thread::current().name().unwrap_or_default());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    // A test that runs as another user may not write there. The test that started it says it again.
    if let Some(Ok(mut list)) =
        std::env::var_os("RTAU_TEST_SKIPS").map(|path| std::fs::File::options().append(true).open(path))
    {
        list.write_all(line.as_bytes()).unwrap();
    }
}
