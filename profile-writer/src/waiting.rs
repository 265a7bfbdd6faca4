//! The [row data](crate::row_data) from which a reader tells why ranks wait. Times are in nanoseconds.
//!
//! A *site* is an MPI call under one call stack. Its key is a hash of the names in that, and so the same on all ranks.
//! A *step* is a stretch of a thread's work, with the calls after it that can wait.

use std::fmt;

macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            /// The site's key.
            pub site: u64,
            $($(#[$field_doc])* pub $field: u64,)*
        }

        impl $name {
            #[inline]
            pub(crate) fn parse(text: &str) -> Option<Self> {
                crate::row_data::numbers(text).map(|[site, $($field),*]| Self { site, $($field),* })
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}", self.site)?;
                [$(self.$field),*].iter().try_for_each(|number| write!(f, " {number}"))
            }
        }
    )*};
}

records! {
    /// A site's calls of about one size. The row is the call's.
    Sizes {
        /// See [`size_class`].
        class,
        /// How many there were.
        calls,
        /// Their sum.
        time,
        /// What they moved. A call that can wait also has the bytes of the transfers that were posted before it.
        bytes,
        /// The time of the shortest.
        shortest,
        /// How many took at most twice that.
        quick_calls,
        /// The sum of those.
        quick_time,
    }

    /// The calls of a site that do not wait for one rank. The row is the call's.
    Polls {
        /// Tests and probes that failed, with no work since the one before. They are in no [`Sizes`].
        calls,
        /// The time in those.
        time,
        /// The time between them, which is in the rows of their callers.
        between,
        /// The time in calls that take a message from any source.
        from_any,
    }

    /// The steps of about one length whose work ends at a site. The row is the call's.
    Steps {
        /// Tells apart the steps of other lengths, or with another share of work.
        class,
        /// 1 for those that hardly waited, as when this rank was the late one. Otherwise 0.
        is_late,
        /// How many there were.
        count,
        /// The sum of their work.
        work,
        /// The sum of their time in calls that can wait.
        in_calls,
        /// The part of that which seemed to be waiting, by this thread's own calls.
        waiting,
        /// How many samples fell into their work.
        samples,
    }

    /// The samples that one row has in the work of some [`Steps`].
    Share {
        /// As there.
        class,
        /// As there.
        is_late,
        /// In tenths of a millisecond. Only the proportions within those steps mean anything.
        weight,
    }
}

/// How many classes of sizes there are.
pub const SIZE_CLASSES: usize = 24;

/// 0 below 256 bytes, and one more for each doubling.
#[inline(always)]
pub fn size_class(bytes: u64) -> usize {
    ((bytes >> 7 | 1).ilog2() as usize).min(SIZE_CLASSES - 1)
}

/// The metadata key of a rank's run over time.
///
/// Its value has the bins' width in nanoseconds, a power of two, and the number of such bins from 1970 to the first. After a
/// semicolon each, a bin then has its thousandths of work, waiting, transfer and file time, and the resident kilobytes at its end.
pub const BINS_KEY: &str = "rtau Time Bins";
