//! NVTX 3: pushed ranges become timers, ranges with a start and an end give their durations, and marks are events.

use std::ffi::{c_int, c_uint, c_void};
use std::{mem, ptr, slice};

use super::labels::{Label, Labels, Text};
use super::open::{self, Owner};
use super::spans;

const GROUP: &str = "NVTX";
static LABELS: Labels = Labels::new();

/// `None` is the default one. Domains and registered strings are labels that the program holds for us.
type Domain = Option<&'static Label>;

/// `nvtxEventAttributes_t`.
#[repr(C)]
struct Attributes {
    before_message: [u32; 8],
    kind: i32,
    message: *const c_void,
}

/// A string of `wchar_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Wide(*const u32);

/// The three forms in which a name comes.
trait Message: Copy {
    fn label(self, domain: Domain) -> Option<&'static Label>;
}

#[inline(always)]
fn label(text: &[u8], domain: Domain) -> &'static Label {
    let name = |text: &str| domain.map_or_else(|| text.to_owned(), |domain| format!("{}: {text}", domain.name));
    LABELS.get(text, domain.map_or(0, |domain| domain.id), |text| (name(text), GROUP.to_owned()))
}

impl Message for Text<'_> {
    #[inline(always)]
    fn label(self, domain: Domain) -> Option<&'static Label> {
        Some(label(self.bytes()?, domain))
    }
}

impl Message for Wide {
    fn label(self, domain: Domain) -> Option<&'static Label> {
        // SAFETY: the program passes a string that ends in a 0.
        let units =
            (!self.0.is_null()).then(|| unsafe { slice::from_raw_parts(self.0, libc::wcslen(self.0.cast())) })?;
        let text: String =
            units.iter().map(|&unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
        Some(label(text.as_bytes(), domain))
    }
}

impl Message for Option<&Attributes> {
    #[inline(always)]
    fn label(self, domain: Domain) -> Option<&'static Label> {
        let &Attributes { kind, message, .. } = self?;
        match kind {
            // SAFETY: by this kind, it is a string.
            1 => unsafe { mem::transmute::<*const c_void, Text>(message) }.label(domain),
            2 => Wide(message.cast()).label(domain),
            // SAFETY: by this kind, `register` has given it.
            3 => unsafe { message.cast::<Label>().as_ref() },
            _ => None,
        }
    }
}

fn owner(domain: Domain) -> Owner {
    Owner::Nvtx(domain.map_or(0, |domain| domain.id))
}

extern "C" fn register<M: Message>(domain: Domain, text: M) -> Option<&'static Label> {
    text.label(domain)
}

extern "C" fn create_domain<M: Message>(name: M) -> Domain {
    name.label(None)
}

/// Gives the level of the range, counted from 0.
extern "C" fn push_in<M: Message>(domain: Domain, message: M) -> c_int {
    let level = open::depth(owner(domain));
    open::start(owner(domain), 0, message.label(domain));
    level as c_int
}

extern "C" fn pop_in(domain: Domain) -> c_int {
    if open::stop(owner(domain), None) { open::depth(owner(domain)) as c_int } else { -1 }
}

extern "C" fn start_in<M: Message>(domain: Domain, message: M) -> u64 {
    message.label(domain).map_or(0, spans::start)
}

extern "C" fn end_in(_: Domain, range: u64) {
    spans::end(range);
}

extern "C" fn mark_in<M: Message>(domain: Domain, message: M) {
    message.label(domain).inspect(|label| label.add_value(1.0));
}

extern "C" fn push<M: Message>(message: M) -> c_int {
    push_in(None, message)
}

extern "C" fn pop() -> c_int {
    pop_in(None)
}

extern "C" fn start<M: Message>(message: M) -> u64 {
    start_in(None, message)
}

extern "C" fn end(range: u64) {
    spans::end(range);
}

extern "C" fn mark<M: Message>(message: M) {
    mark_in(None, message);
}

/// `NvtxExportTableCallbacks`. A module's table has the address of each of the program's pointers to a function.
#[repr(C)]
struct Callbacks {
    size: usize,
    table_of: unsafe extern "C" fn(module: c_int, table: &mut *const *mut *const (), length: &mut c_uint) -> c_int,
}

/// Each copy of NVTX's headers in the process calls this once. Gives 0 for a failure.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjectionNvtx2(export_table: extern "C" fn(u32) -> Option<&'static Callbacks>) -> c_int {
    const CALLBACKS: u32 = 1;
    type Ex = Option<&'static Attributes>;
    macro_rules! numbered {
        ($($number:literal $function:expr),*) => { &[$(($number, $function as *const ())),*] };
    }
    let core: &[(c_uint, _)] = numbered!(1 mark::<Ex>, 2 mark::<Text>, 3 mark::<Wide>, 4 start::<Ex>, 5 start::<Text>,
        6 start::<Wide>, 7 end, 8 push::<Ex>, 9 push::<Text>, 10 push::<Wide>, 11 pop);
    let domains: &[(c_uint, _)] = numbered!(1 mark_in::<Ex>, 2 start_in::<Ex>, 3 end_in, 4 push_in::<Ex>, 5 pop_in,
        10 register::<Text>, 11 register::<Wide>, 12 create_domain::<Text>, 13 create_domain::<Wide>);
    let Some(callbacks) = export_table(CALLBACKS) else { return 0 };
    for (module, functions) in [(1, core), (5, domains)] {
        let (mut table, mut length) = (ptr::null(), 0);
        // SAFETY: the table has `length` entries, each of which is null or may be given a function of its number's type.
        unsafe {
            if (callbacks.table_of)(module, &mut table, &mut length) != 0 {
                for &(number, function) in functions.iter().filter(|(number, _)| *number < length) {
                    table.add(number as usize).read().as_mut().into_iter().for_each(|entry| *entry = function);
                }
            }
        }
    }
    1
}
