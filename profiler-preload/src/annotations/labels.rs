//! The names that a program passes, each looked up once. They go by content, since callers reuse their buffers.

use std::ffi::{CStr, c_char};
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rtau::__private::Site;
use rtau::__private::preload::{self, AddressMap, Handle, Host};
use rustc_hash::FxBuildHasher;

use crate::runtime::{self, keeping_errno};
use crate::start;

/// The runtime has the same bound.
const MAX_LABELS: usize = 100_000;
const OTHERS: &str = "(other run-time names)";

/// The name of a timer or an event.
pub struct Label {
    text: Box<[u8]>,
    /// What tells two labels with one text apart. Each interface has its own use for it.
    pub variant: u64,
    pub name: String,
    /// The same for all labels of one name.
    pub id: u64,
    group: String,
    timer: OnceLock<Handle<Site>>,
}

impl Label {
    #[inline(always)]
    pub fn timer(&self) -> Option<Handle<Site>> {
        self.timer.get().copied().or_else(|| self.add_timer())
    }

    #[cold]
    fn add_timer(&self) -> Option<Handle<Site>> {
        let timer = record(|host| host.named_timer(&*self.name, &*self.group))??;
        Some(*self.timer.get_or_init(|| timer))
    }

    pub fn add_value(&self, value: f64) {
        record(|host| host.add_value(&*self.name, value));
    }
}

/// Hands the runtime something of the program's own, unless the time for that has not come.
pub fn record<R>(work: impl FnOnce(&'static Host) -> R) -> Option<R> {
    start::may_record().then(|| {
        keeping_errno(|| {
            preload::take_part();
            work(runtime::host())
        })
    })
}

pub struct Labels(AddressMap<NonZeroU64>);

impl Labels {
    pub const fn new() -> Self {
        Self(AddressMap::new())
    }

    /// `describe` makes a name and groups of the text, when that is first seen.
    #[inline(always)]
    pub fn get(&self, text: &[u8], variant: u64, describe: impl FnOnce(&str) -> (String, String)) -> &'static Label {
        let mut key = FxBuildHasher.hash_one((text, variant)) as usize;
        loop {
            match self.at(key) {
                Some(label) if label.variant == variant && *label.text == *text => return label,
                Some(_) => key = key.wrapping_add(1),
                None => return self.add(key, text, variant, describe),
            }
        }
    }

    /// For a label whose name is its text.
    #[inline(always)]
    pub fn plain(&self, text: &[u8], group: &str) -> &'static Label {
        self.get(text, 0, |name| (name.to_owned(), group.to_owned()))
    }

    #[inline(always)]
    fn at(&self, key: usize) -> Option<&'static Label> {
        // SAFETY: `add` has made the word of a label that is never freed.
        self.0.get(key).map(|word| unsafe { &*ptr::with_exposed_provenance(word.get() as usize) })
    }

    /// Two threads may each make one. Both have the same name, and so fill the same rows.
    #[cold]
    #[inline(never)]
    fn add(
        &self,
        key: usize,
        text: &[u8],
        variant: u64,
        describe: impl FnOnce(&str) -> (String, String),
    ) -> &'static Label {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        static FOR_OTHERS: OnceLock<Label> = OnceLock::new();
        let label = |(name, group): (String, String), variant| {
            let id = FxBuildHasher.hash_one(&name);
            Label { text: text.into(), variant, name, id, group, timer: OnceLock::new() }
        };
        if COUNT.fetch_add(1, Relaxed) >= MAX_LABELS {
            return FOR_OTHERS.get_or_init(|| {
                let sentence = format!("after the first {MAX_LABELS}, names were folded into \"{OTHERS}\"");
                record(|host| host.note("Run-time names", &*sentence));
                label((OTHERS.to_owned(), "TAU_USER".to_owned()), u32::MAX.into())
            });
        }
        keeping_errno(|| {
            let label: &Label = Box::leak(Box::new(label(describe(&String::from_utf8_lossy(text)), variant)));
            NonZeroU64::new(ptr::from_ref(label).expose_provenance() as u64).inspect(|&word| self.0.insert(key, word));
            label
        })
    }
}

/// A string that a program has passed to a function of one of the interfaces.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    #[inline(always)]
    pub fn bytes(self) -> Option<&'a [u8]> {
        // SAFETY: only a foreign caller makes one, and passes null or a string that ends in a NUL.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn to_str(self) -> Option<std::borrow::Cow<'a, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }
}
