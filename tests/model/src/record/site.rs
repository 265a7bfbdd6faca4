//! Stands in for the runtime's sites and timers, whose statics cannot hold loom's atomics. These are only names.

use rtau_writer::{ROOT, Totals};

pub(crate) struct Site {
    name: &'static str,
    pub(crate) group: &'static str,
    pub(crate) stack: u32,
}

impl Site {
    pub(crate) const fn named(name: &'static str, group: &'static str) -> Self {
        Self { name, group, stack: 0 }
    }

    pub(crate) fn timer(&self) -> &'static Timer {
        TIMERS.iter().find(|timer| timer.site.name == self.name).expect("scripts use the letters a to c")
    }

    pub(crate) fn is_mpi(&self) -> bool {
        false
    }

    pub(crate) fn is_openmp(&self) -> bool {
        false
    }

    pub(crate) fn is_mpi_startup(&self) -> bool {
        false
    }
}

pub(crate) struct Timer {
    pub(crate) site: &'static Site,
    pub(crate) number: usize,
}

pub(crate) static TIMERS: [Timer; 4] = [
    Timer { site: &Site::named(ROOT, ""), number: 0 },
    Timer { site: &Site::named("a", ""), number: 1 },
    Timer { site: &Site::named("b", ""), number: 2 },
    Timer { site: &Site::named("c", ""), number: 3 },
];

impl Timer {
    pub(crate) fn root() -> &'static Self {
        &TIMERS[0]
    }

    pub(crate) fn is_parameter(&self) -> bool {
        false
    }

    pub(crate) fn with_owners(&'static self) -> impl Iterator<Item = &'static Self> {
        std::iter::once(self)
    }

    pub(crate) fn without_parameters(&self) -> &Self {
        self
    }

    pub(crate) fn parameters(&self) -> Vec<(String, i64)> {
        Vec::new()
    }

    pub(crate) fn frame_bytes(&self) -> u32 {
        1
    }

    pub(crate) fn row(&self, totals: Totals) -> rtau_writer::Timer {
        rtau_writer::Timer { name: self.site.name.to_owned(), location: None, group: String::new(), totals }
    }
}

pub(crate) struct EventSite {
    pub(crate) name: &'static str,
}
