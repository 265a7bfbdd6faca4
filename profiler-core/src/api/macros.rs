//! The public macros. Each hands over to a hidden one, which does nothing without the `enable` feature.

/// Times the rest of the enclosing block.
///
/// The name is a string literal, or any expression that gives a `&str` or a `String`. A literal costs as much as
/// [`profiled`](crate::profiled); another name is looked up on every pass. Timers with one name share a row.
///
/// | Option | Effect |
/// |---|---|
/// | `group = "…"` | Puts the timer in a group other than `TAU_USER` |
/// | `iteration = i` | Gives each value a timer of its own, such as `step[0]` |
/// | `phase` | Makes it a phase, by which the timers below it are broken down |
///
/// ```
/// for level in 0..3 {
///     rtau::scope!("cycle", iteration = level);
///     rtau::scope!(format!("smooth level {level}"), group = "MULTIGRID");
///     // Both timers stop here.
/// }
/// ```
#[macro_export]
macro_rules! scope {
    ($name:literal $(, $($options:tt)*)?) => {
        $crate::__scope_options!([literal $name] ["TAU_USER"] [] $($($options)*)?);
    };
    ($name:expr $(, $($options:tt)*)?) => {
        $crate::__scope_options!([computed $name] ["TAU_USER"] [] $($($options)*)?);
    };
}

/// Breaks the innermost open timer down by an integer, from here to the end of the enclosing block.
///
/// Each value gets a row such as `send [ <bytes> = <1024> ]`, which repeats that part of the timer's own row.
///
/// ```
/// #[rtau::profiled]
/// fn transform(signal: &mut [f64]) {
///     rtau::parameter!("length", signal.len());
/// }
/// ```
#[macro_export]
macro_rules! parameter {
    ($name:expr, $value:expr $(,)?) => {
        $crate::__parameter!(::core::convert::AsRef::<str>::as_ref(&$name), $crate::__private::to_parameter($value));
    };
}

/// Adds a sample to an event. The profile gives each event's count, minimum, maximum, mean and deviation.
///
/// The name is as for [`scope!`]. The value is any primitive number; NaN and infinities are left out and noted.
///
/// ```
/// let queue = [3, 1, 4];
/// rtau::event!("queue length", queue.len());
/// rtau::event!(format!("residual of field {}", 2), 0.25);
/// ```
#[macro_export]
macro_rules! event {
    ($name:literal, $value:expr $(,)?) => {
        $crate::__event!(literal $name, $crate::__private::EventValue::to_f64($value))
    };
    ($name:expr, $value:expr $(,)?) => {
        $crate::__event!(computed $name, $crate::__private::EventValue::to_f64($value))
    };
}

/// Takes the options one at a time. The brackets hold the name, the group and the mark of a phase.
#[doc(hidden)]
#[macro_export]
macro_rules! __scope_options {
    ([$kind:ident $name:expr] [$group:literal] [$($phase:literal)?]) => {
        $crate::__scope!($kind $name, ::core::concat!($group $(, $phase)?));
    };
    ($name:tt $default:tt $phase:tt group = $group:literal $(, $($rest:tt)*)?) => {
        $crate::__scope_options!($name [$group] $phase $($($rest)*)?);
    };
    ($name:tt $group:tt [] phase $(, $($rest:tt)*)?) => {
        $crate::__scope_options!($name $group ["|TAU_PHASE"] $($($rest)*)?);
    };
    ([$kind:ident $name:expr] $group:tt $phase:tt iteration = $iteration:expr $(, $($rest:tt)*)?) => {
        $crate::__scope_options!([computed ::std::format!("{}[{}]", $name, $iteration)] $group $phase $($($rest)*)?);
    };
    ($($other:tt)*) => {
        ::core::compile_error!("after the name, `scope!` takes `group = \"…\"`, `iteration = …` or `phase`");
    };
}

#[cfg(feature = "enable")]
mod enabled {
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __scope {
        (literal $name:expr, $group:expr) => {
            let _guard = $crate::__private::enter({
                static __RTAU_SITE: $crate::__private::Site = $crate::__private::Site::named($name, $group);
                &__RTAU_SITE
            });
        };
        (computed $name:expr, $group:expr) => {
            let _guard = $crate::__private::enter_named(::core::convert::AsRef::<str>::as_ref(&$name), $group);
        };
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __parameter {
        ($name:expr, $value:expr) => {
            let _guard = $crate::__private::enter_parameter($name, $value);
        };
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __event {
        (literal $name:expr, $value:expr) => {
            $crate::__private::add_value(
                {
                    static __RTAU_EVENT: $crate::__private::EventSite = $crate::__private::EventSite::new($name);
                    &__RTAU_EVENT
                },
                $value,
            )
        };
        (computed $name:expr, $value:expr) => {
            $crate::__private::add_named_value(::core::convert::AsRef::<str>::as_ref(&$name), $value)
        };
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __if_enabled {
        ($($item:tt)*) => { $($item)* };
    }
}

/// The arguments are type-checked and count as used, but are not evaluated.
#[cfg(not(feature = "enable"))]
mod disabled {
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __scope {
        ($kind:ident $name:expr, $group:expr) => {
            if false {
                let _: (&str, &str) = (::core::convert::AsRef::<str>::as_ref(&$name), $group);
            }
        };
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __parameter {
        ($name:expr, $value:expr) => {
            if false {
                let _: (&str, i64) = ($name, $value);
            }
        };
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __event {
        ($kind:ident $name:expr, $value:expr) => {
            if false {
                let _: (&str, f64) = (::core::convert::AsRef::<str>::as_ref(&$name), $value);
            }
        };
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __if_enabled {
        ($($item:tt)*) => {};
    }
}

/// Any integer. One that does not fit is taken for the largest.
#[inline]
pub fn to_parameter(value: impl TryInto<i64>) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

/// A number that `event!` accepts.
#[diagnostic::on_unimplemented(message = "an event's value must be a primitive number, not `{Self}`")]
pub trait EventValue {
    /// The nearest `f64`.
    fn to_f64(self) -> f64;
}

macro_rules! samples {
    ($($number:ty)*) => {$(
        impl EventValue for $number {
            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}

samples!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

impl<T: EventValue + Copy> EventValue for &T {
    #[inline]
    fn to_f64(self) -> f64 {
        (*self).to_f64()
    }
}
