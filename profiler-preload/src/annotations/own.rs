//! The functions of `include/rtau.h`.

use super::labels::{Label, Labels, Text, record};
use super::open::complain_of_stop;
use crate::runtime::settled_host;

fn label(name: Text) -> Option<&'static Label> {
    static LABELS: Labels = Labels::new();
    Some(LABELS.plain(name.bytes()?, "TAU_USER"))
}

#[unsafe(no_mangle)]
extern "C" fn rtau_start(name: Text) {
    label(name).and_then(Label::timer).inspect(|&timer| settled_host().start(timer, 0_usize));
}

#[unsafe(no_mangle)]
extern "C" fn rtau_stop(name: Text) {
    if let Some(label) = label(name).filter(|label| label.timer().is_some_and(|timer| !settled_host().stop(timer))) {
        complain_of_stop("rtau_stop", &label.name);
    }
}

#[unsafe(no_mangle)]
extern "C" fn rtau_event(name: Text, value: f64) {
    name.to_str().inspect(|name| _ = record(|host| host.add_value(&**name, value)));
}

#[unsafe(no_mangle)]
extern "C" fn rtau_metadata(key: Text, value: Text) {
    set_metadata(key, value);
}

pub(super) extern "C" fn set_metadata(key: Text, value: Text) {
    key.to_str().zip(value.to_str()).inspect(|(key, value)| _ = record(|host| host.metadata(&**key, &**value)));
}
