//! `#[profiled]` on a function.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, Error, Result, Signature};

use crate::args::Args;
use crate::item::{Item, Kind};
use crate::{asynchronous, body, site};

pub fn check(function: &Item, signature: &Signature) -> Result<()> {
    if let Some(keyword) = &signature.constness {
        return Err(Error::new(keyword.span, "a `const fn` cannot be profiled, since it may run at compile time"));
    }
    if let Some(naked) = function.attributes.iter().find(|attribute| is_naked(attribute)) {
        let message = "a naked function cannot be profiled, since it holds only assembly";
        return Err(Error::new(naked.bracket_token.span.join(), message));
    }
    if function.body.is_none() {
        let message = "this function has no body to profile; put `#[profiled]` on its implementations";
        return Err(Error::new(Span::call_site(), message));
    }
    Ok(())
}

fn is_naked(attribute: &Attribute) -> bool {
    attribute.path().is_ident("unsafe") && attribute.parse_args::<Ident>().is_ok_and(|word| word == "naked")
}

pub fn instrument(mut function: Item, args: &Args) -> Result<TokenStream> {
    if let Some(body) = function.body.take() {
        let first = function.qualifiers.clone().into_iter().chain(function.header.clone()).next();
        let site = site::site(args, first.map_or(body.span(), |first| first.span()), &body);
        let is_async = matches!(&function.kind, Kind::Function(signature) if signature.asyncness.is_some());
        function.body = Some(if is_async {
            asynchronous::time_function(&mut function, &body, &site)?
        } else if let Some(timed) = asynchronous::time_returned_block(&body, &site) {
            timed
        } else {
            body::prepend(&body, quote!(let __rtau_guard = ::rtau::__private::enter(#site);))
        });
    }
    Ok(function.into_token_stream())
}
