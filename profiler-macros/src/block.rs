//! `#[profiled]` on an `impl` block, a trait or a module.
//!
//! The block only hands the attribute down, as the last attribute of each item. An item's own `#[profiled]` therefore
//! runs first and removes the inherited one, however it is spelt (renamed, or under `cfg_attr`). Other macros such as
//! `async_trait` also run first, and see the code as the user wrote it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Error, Result, parse_quote};

use crate::args::{Args, INHERITED};
use crate::fragment::refill;
use crate::item::{Contents, Item, Kind};

pub fn check(block: &Item, args: &Args) -> Result<()> {
    if let Some(name) = &args.name {
        return Err(Error::new(name.key.span(), "`name` names one function; use `group` to label those of a block"));
    }
    if let Some(phase) = &args.phase {
        return Err(Error::new(phase.span(), "`phase` marks one function, not a block"));
    }
    if block.body.is_none() {
        return Err(Error::new(Span::call_site(), "`#[profiled]` needs an inline module: `mod name { … }`"));
    }
    Ok(())
}

pub fn annotate_items(mut block: Item, args: &Args) -> Result<TokenStream> {
    if let Some(body) = &mut block.body {
        let (Contents { inner_attributes, mut items, .. }, error) = Contents::parse(body.stream(), |_| true);
        error.map_or(Ok(()), Err)?;
        let marker = Ident::new(INHERITED, Span::call_site());
        for item in &mut items {
            if matches!(item.kind, Kind::Function(_) | Kind::Block) && item.body.is_some() {
                let group = args.group.iter().map(|text| &text.value);
                item.attributes.push(parse_quote!(#[::rtau::profiled(#marker #(, group = #group)*)]));
            }
        }
        *body = refill(body, quote!(#inner_attributes #(#items)*));
    }
    Ok(block.into_token_stream())
}
