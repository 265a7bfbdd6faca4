//! Looks tracepoints up. Their ids and layouts differ between kernels.

use std::fs;
use std::io::{self, ErrorKind};

use crate::machine::{read, read_number};
use crate::text::{cut, field, number, split};

pub(super) const USUAL_PLACE: &str = "/sys/kernel/tracing";

pub(super) struct Tracefs(String);

pub(super) struct Tracepoint {
    pub(super) id: u64,
    format: String,
}

impl Tracefs {
    /// Looks only where it is mounted already: a mere look into debugfs would have the kernel mount it there.
    pub(super) fn find() -> io::Result<Self> {
        let mounts = fs::read_to_string("/proc/self/mounts")?;
        let mut error = ErrorKind::NotFound.into();
        for line in &split(&mounts, "\n") {
            if let [_, place, "tracefs", ..] = split(line, " ")[..] {
                match fs::read_to_string(format!("{place}/events/raw_syscalls/sys_enter/id")) {
                    Ok(_) => return Ok(Self(format!("{place}/events"))),
                    Err(refused) => error = refused,
                }
            }
        }
        Err(error)
    }

    /// `name` is such as `irq/softirq_entry`.
    pub(super) fn tracepoint(&self, name: &str) -> Option<Tracepoint> {
        let directory = format!("{}/{name}", self.0);
        Some(Tracepoint { id: read_number(&directory, "id")?, format: read(&directory, "format")? })
    }
}

impl Tracepoint {
    /// The offset and the size of a field, from a line such as `field:char comm[16]; offset:8; size:16;`.
    pub(super) fn field(&self, name: &str) -> Option<(usize, usize)> {
        split(&self.format, "\n").iter().find_map(|line| {
            let parts = split(line, ";");
            let declared = *split(field(&parts, "field")?, " ").last()?;
            let value = |key| Some(number(field(&parts, key)?)? as usize);
            value("offset").zip(value("size")).filter(|_| cut(declared, "[").map_or(declared, |it| it.0) == name)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_by_its_whole_name() {
        let format = "name: sys_enter\nformat:\n\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n\
                      \tfield:long id;\toffset:8;\tsize:8;\tsigned:1;\n\
                      \tfield:unsigned long args[6];\toffset:16;\tsize:48;\tsigned:0;";
        let point = Tracepoint { id: 0, format: format.to_owned() };
        assert_eq!(["id", "args", "pid"].map(|name| point.field(name)), [Some((8, 8)), Some((16, 48)), None]);
    }
}
