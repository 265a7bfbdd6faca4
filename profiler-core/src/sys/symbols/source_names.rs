//! What the source calls a function whose symbol does not tell, from its entry in the DWARF.

use addr2line::gimli::{self, AttributeValue, UnitOffset};

use super::spelling;
use super::units::Reader;

type Unit<'a> = gimli::UnitRef<'a, Reader>;

/// `None` where the symbol is as good.
pub(super) fn of(unit: Unit, function: UnitOffset, symbol: &str) -> Option<String> {
    let declaration = declaration_of(unit, function)?;
    if symbol.starts_with("_Z") || symbol == spelling::CALL_OPERATOR {
        return qualified_name(unit, declaration);
    }
    let name = name_of(unit, &unit.entry(declaration).ok()?)?;
    let symbol = spelling::without_clone_suffixes(symbol);
    let is_confirmed = match symbol.strip_prefix(&name.to_ascii_lowercase()) {
        // An external Fortran procedure, or one within another: `solve_` or `inner.0`.
        Some(rest) => matches!(rest, "_" | "__") || rest.strip_prefix('.').is_some_and(spelling::is_number),
        None => spelling::is_fortran_program(symbol),
    };
    is_confirmed.then_some(name)
}

/// An inlined copy refers to the definition, and that to the declaration in its class.
fn declaration_of(unit: Unit, mut offset: UnitOffset) -> Option<UnitOffset> {
    const MOST_STEPS: usize = 8;
    for _ in 0..MOST_STEPS {
        let entry = unit.entry(offset).ok()?;
        match entry.attr_value(gimli::DW_AT_abstract_origin).or(entry.attr_value(gimli::DW_AT_specification)) {
            Some(AttributeValue::UnitRef(next)) => offset = next,
            _ => return Some(offset),
        }
    }
    None
}

fn name_of(unit: Unit, entry: &gimli::DebuggingInformationEntry<Reader>) -> Option<String> {
    Some(unit.attr_string(entry.attr_value(gimli::DW_AT_name)?).ok()?.to_string_lossy().into_owned())
}

/// With the namespaces, classes and functions around it. An entry does not know its parent, so this goes down from the
/// root: at each level, into the last child that does not start after the target.
fn qualified_name(unit: Unit, target: UnitOffset) -> Option<String> {
    let (mut scope, mut names) = (unit.header.root_offset(), Vec::new());
    while scope != target {
        let mut tree = unit.entries_tree(Some(scope)).ok()?;
        let (mut children, mut last) = (tree.root().ok()?.children(), None);
        while let Some(child) = children.next().ok()?.filter(|child| child.entry().offset() <= target) {
            last = Some(child.entry().offset());
        }
        scope = last?;
        let entry = unit.entry(declaration_of(unit, scope)?).ok()?;
        match (name_of(unit, &entry), entry.tag()) {
            (Some(name), _) => names.push(name),
            (None, _) if scope == target => return None,
            (None, gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type) => {
                let line = entry.attr_value(gimli::DW_AT_decl_line).and_then(|line| line.udata_value());
                names.push(line.map_or_else(|| "{unnamed type}".into(), |line| format!("(line {line})")));
            }
            (None, _) => {}
        }
    }
    Some(names.join("::"))
}
