// Every kind of fragment, wherever an item allows it. `values` lists what each one means there.
macro_rules! program {
    ($(#[$on_block:meta])* mod $module:ident { $(#[$on_function:meta])* fn }) => {
        program! {
            @with $(#[$on_block])* mod $module { $(#[$on_function])* fn }
            1 + 2, 3, Pair { a: 1, b: 2 }, |x: u32| x + 1, { 1 + 1 }, -3, "C",
            u8, dyn std::fmt::Debug + Sync, impl Fn(u32) -> u32 + Copy, fn() -> u8,
            Wrapper<u32>, From<u8>, 3 | 4, (Ok(_) | Err(_)), 1..=4, .., 'a, named, pub(crate), doc = "text",
            { 1 + 2 }, let _unused = 1, 1 + 2, const ITEM: u32 = 7;, fn item() -> u32 { 8 }, +
        }
    };
    (
        @with $(#[$on_block:meta])* mod $module:ident { $(#[$on_function:meta])* fn }
        $sum:expr, $three:expr, $pair:expr, $closure:expr, $two:expr, $negative:literal, $abi:literal,
        $byte:ty, $object:ty, $opaque:ty, $pointer:ty,
        $generic:path, $bound:path, $either:pat, $binding:pat_param, $range:pat, $rest:pat, $life:lifetime,
        $name:ident, $vis:vis, $meta:meta,
        $block:block, $let:stmt, $statement:stmt, $constant:item, $function:item, $operator:tt
    ) => {
        $(#[$on_block])*
        #[allow(clippy::all, clippy::pedantic, dead_code)]
        mod $module {
            use std::task::{Context, Poll, Waker};

            macro_rules! tripled {
                ($value:expr) => { 3 * $value };
            }
            macro_rules! declare {
                ($declared:ident, $value:expr) => { const $declared: u32 = 2 * $value; };
            }

            #[derive(PartialEq)]
            struct Pair { a: u32, b: u32 }
            struct Wrapper<T>(T);
            struct Length<const N: usize = $three, const M: usize = 0>;
            struct Fields([u8; 2 * $sum], &'static $object);
            struct Words<$life>(&$life str);
            #[repr(u8)]
            enum Level { High = 2 * $sum }

            type Bytes = [u8; 2 * $sum];
            type Object = &'static $object;
            type Maker = dyn Fn() -> $pointer + Send;

            const PRODUCT: u32 = 2 * $sum;
            const NESTED: u32 = (2 * $sum) $operator [2 * $sum][0] + { 2 * $sum };
            const COMPARED: bool = 2 * $sum != 6;
            const CONDITION: u32 = if 6 == 2 * $sum { 1 } else { 0 };
            const SCRUTINEE: u32 = match 2 * $sum { 6 => 1, _ => 0 };
            const STRUCT: u32 = match $pair { Pair { a, b } => a + b };
            const METHOD: u32 = ($sum as u32).pow(2) + $pair.b;
            const CAST: bool = 300_u32 as $byte < 50;
            const NEGATIVE: i32 = i32::pow($negative, 2) + 2 - $negative;
            const BOUNDS: bool = if let $negative..=0 = -1 { true } else { false };
            const EITHER: u32 = if let found @ $either = 4 { found } else { 0 };
            const REFERENCE: bool = if let &$range = &5 { true } else { false };
            const BLOCK: u32 = 2 * $block;
            const STATEMENTS: u32 = { $let 2 * { $statement } };
            const PATH: Wrapper<u32> = $generic(5);
            const MACRO: u32 = tripled!($sum) * $sum;
            static STATIC: u32 = 2 * $sum;
            static OBJECT: &$object = &$sum;
            declare!(DECLARED, $sum);
            $constant
            $function

            $(#[$on_block])*
            impl<$life> Iterator for Words<$life> {
                type Item = &$life str;
                $(#[$on_function])*
                fn next(&mut self) -> Option<&$life str> { Some(self.0) }
            }

            impl<const N: usize, const M: usize> Length<N, M> {
                const BOTH: usize = 10 * N + M;
            }

            $(#[$on_block])*
            impl Length<$three, $two> {
                const ASSOCIATED: bool = 2 * $sum != 6;
                $constant
                $function
                $(#[$on_function])*
                $vis fn $name(&self) -> usize { 2 * $sum }
            }

            $(#[$on_block])*
            impl $bound for $generic {
                $(#[$on_function])*
                fn from(value: $byte) -> Self { $generic(value as u32 * $sum) }
            }

            $(#[$on_block])*
            trait Defaults: Sized where $generic: $bound {
                const DEFAULT: u32 = 2 * $sum;
                $(#[$on_function])*
                fn length(_: [u8; 2 * $sum]) -> u32 $block
            }
            impl Defaults for () {}

            #[$meta]
            $(#[$on_function])*
            $vis extern $abi fn foreign() -> u32 { 2 * $sum }
            $(#[$on_function])*
            fn statements() -> u32 { $let $constant ITEM * $sum + $closure(1) }
            $(#[$on_function])*
            fn object() -> &'static $object { &$sum }
            $(#[$on_function])*
            fn opaque() -> $opaque { $closure }
            $(#[$on_function])*
            fn constant() -> Length<$three, $two> { Length }
            $(#[$on_function])*
            fn future() -> impl Future<Output = u32> { async { 2 * $sum } }
            $(#[$on_function])*
            fn boxed() -> std::pin::Pin<Box<dyn Future<Output = u32>>> { Box::pin(async move { 2 * $sum }) }

            $(#[$on_function])*
            async fn types<$life>(bytes: [u8; 2 * $sum], object: &$life $object, _: Length<$three>) -> [u8; 2 * $sum]
            where
                $generic: $bound,
                [u8; tripled!($sum)]: Sized,
            {
                assert_eq!(format!("{object:?}"), "3");
                bytes
            }
            $(#[$on_function])*
            async fn patterns($binding: Result<u32, u32>, ($name, $rest): (u32, u8, u8), _: $opaque) -> u32 {
                $name * $sum
            }
            $(#[$on_function])*
            async fn waiting() -> $opaque { $closure }
            $(#[$on_function])*
            async fn body() -> u32 $block

            fn ready<F: Future>(future: F) -> F::Output {
                match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
                    Poll::Ready(output) => output,
                    Poll::Pending => unreachable!(),
                }
            }

            fn both<const N: usize, const M: usize>(_: Length<N, M>) -> usize {
                Length::<N, M>::BOTH
            }

            pub fn values() -> String {
                let default: Length = Length;
                let types = (size_of::<Bytes>(), size_of::<Fields>(), Level::High as u8, both(default));
                let constants = (
                    [PRODUCT, NESTED, CONDITION, SCRUTINEE, STRUCT, METHOD, EITHER, BLOCK, STATEMENTS, PATH.0],
                    [MACRO, STATIC, DECLARED, ITEM, <()>::DEFAULT, Length::<3, 2>::ITEM],
                    [COMPARED, CAST, BOUNDS, REFERENCE, Length::<3, 2>::ASSOCIATED],
                    NEGATIVE,
                    OBJECT,
                );
                let functions = (
                    [item(), Length::<3, 2>::item(), <$generic>::from(2).0, <()>::length([0; 6]), foreign()],
                    [statements(), opaque()(1), ready(future()), ready(boxed())],
                    [Length::<3, 2>.$name(), both(constant())],
                    object(),
                    Words("word").next(),
                );
                let futures = (
                    ready(self::types([0; 6], &3, Length)).len(),
                    [ready(patterns(Ok(1), (2, 0, 0), $closure)), ready(waiting())(1), ready(body())],
                );
                format!("{types:?}\n{constants:?}\n{functions:?}\n{futures:?}")
            }
        }
    };
}
