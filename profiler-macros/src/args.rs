//! The attribute's arguments.

use proc_macro2::Ident;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, LitStr, Result, Token};

/// Marks the attribute that an annotated block puts on each of its items.
pub const INHERITED: &str = "__inherited";

const EXPECTED: &str = r#"expected `name = "…"`, `group = "…"`, `phase` or `skip`"#;

#[derive(Default)]
pub struct Args {
    pub name: Option<Text>,
    pub group: Option<Text>,
    pub phase: Option<Ident>,
    pub skip: bool,
    /// The user did not ask for this very item, so one that cannot be timed is passed over.
    pub inherited: bool,
}

/// `key = "value"`.
pub struct Text {
    pub key: Ident,
    pub value: LitStr,
}

impl Parse for Args {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut args = Self::default();
        let mut seen: Vec<Ident> = Vec::new();
        while !input.is_empty() {
            let key = Ident::parse_any(input).map_err(|error| Error::new(error.span(), EXPECTED))?;
            match key.to_string().as_str() {
                "name" => args.name = Some(Text::parse(&key, input)?),
                "group" => args.group = Some(Text::parse(&key, input)?),
                "phase" => args.phase = Some(key.clone()),
                "skip" => args.skip = true,
                INHERITED => args.inherited = true,
                _ => return Err(Error::new(key.span(), format!("unknown argument `{key}`; {EXPECTED}"))),
            }
            if seen.contains(&key) {
                return Err(Error::new(key.span(), format!("`{key}` is given twice")));
            }
            if args.skip && !seen.is_empty() {
                return Err(Error::new(key.span(), "`skip` cannot be combined with other arguments"));
            }
            if !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
                let has_value = args.skip || key == "phase" && input.peek(Token![=]);
                let message =
                    if has_value { format!("`{key}` takes no value") } else { "expected `,` between arguments".into() };
                return Err(input.error(message));
            }
            seen.push(key);
        }
        Ok(args)
    }
}

impl Text {
    fn parse(key: &Ident, input: ParseStream) -> Result<Self> {
        let expected = |span| Error::new(span, format!(r#"`{key}` takes a string literal: `{key} = "…"`"#));
        let here_or = |span| if input.is_empty() { span } else { input.span() };
        let span = here_or(key.span());
        let equals: Token![=] = input.parse().map_err(|_| expected(span))?;
        let span = here_or(equals.span);
        let value: LitStr = input.parse().map_err(|_| expected(span))?;
        if value.value().trim().is_empty() {
            return Err(Error::new(value.span(), format!("`{key}` cannot be empty")));
        }
        Ok(Self { key: key.clone(), value })
    }
}
