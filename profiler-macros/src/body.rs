//! Adding to a function's body without changing what it means.

use proc_macro2::{Group, TokenStream};
use quote::{quote, quote_spanned};

use crate::fragment::{has_fragment, refill};
use crate::item::{Contents, Kind};

/// The body, with `statement` run first.
pub fn prepend(body: &Group, statement: TokenStream) -> Group {
    // The tokens of a statement fragment cannot be told from those of an expression, so such a body stays unopened.
    if has_fragment(body.stream()) {
        let nested = nested(body);
        return refill(body, quote!(#statement #nested));
    }
    // A statement ahead of the user's items would set off `clippy::items_after_statements`.
    let (Contents { inner_attributes, items, rest }, _) =
        Contents::parse(body.stream(), |item| !matches!(item.kind, Kind::MacroCall));
    refill(body, quote!(#inner_attributes #(#items)* #statement #rest))
}

/// The inner attributes, which belong to the function, and the body without them.
pub fn split_attributes(body: &Group) -> (TokenStream, Group) {
    if has_fragment(body.stream()) {
        return (TokenStream::new(), body.clone());
    }
    let (contents, _) = Contents::parse(body.stream(), |_| false);
    (contents.inner_attributes, refill(body, contents.rest))
}

/// The body as an expression. The label keeps `unused_braces` quiet with no `allow` over the user's code.
pub fn nested(body: &Group) -> TokenStream {
    // The compiler reads the block's edition off its label.
    quote_spanned!(body.span()=> '__rtau_body: #body)
}
