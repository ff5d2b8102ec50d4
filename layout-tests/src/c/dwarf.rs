//! Reads types from the DWARF debug information in an object file.

use gimli::{AttributeValue, DwAt, DwAte, EndianSlice, RunTimeEndian, constants as dw};
use object::{Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget};

use super::types::{Id, Member, Type, Types, VOID};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Bytes<'a> = EndianSlice<'a, RunTimeEndian>;

pub fn read(object: &[u8]) -> Result<Types> {
    let file = object::File::parse(object)?;
    let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let sections = gimli::DwarfSections::load(|section| relocated(&file, section.name(), endian))?;
    let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, endian));
    let unit = dwarf.unit(dwarf.units().next()?.ok_or("the object file has none")?)?;
    let root = Entry::read(unit.unit_ref(&dwarf), unit.entries_tree(None)?.root()?)?;

    let mut types = Types::default();
    root.collect(&mut types, "", unit.encoding().address_size.into());
    Ok(types)
}

/// A section with its references to other sections filled in, which is otherwise the linker's job.
fn relocated(file: &object::File, name: &str, endian: RunTimeEndian) -> Result<Vec<u8>> {
    use gimli::Endianity;

    let Some(section) = file.section_by_name(name) else { return Ok(Vec::new()) };
    let mut bytes = section.uncompressed_data()?.into_owned();
    for (at, relocation) in section.relocations() {
        let is_offset = matches!(relocation.kind(), RelocationKind::Absolute | RelocationKind::SectionOffset);
        let (RelocationTarget::Symbol(symbol), true, 32) =
            (relocation.target(), is_offset, relocation.size())
        else {
            continue;
        };
        let word = bytes.get_mut(usize::try_from(at)?..).and_then(|rest| rest.get_mut(..4));
        let word = word.ok_or("a relocation lies outside its section")?;
        let implicit = if relocation.has_implicit_addend() { endian.read_u32(word) } else { 0 };
        let target = file.symbol_by_index(symbol)?.address().wrapping_add_signed(relocation.addend());
        endian.write_u32(word, implicit.wrapping_add(target as u32));
    }
    Ok(bytes)
}

/// One DWARF entry, with only the attributes that layouts need.
struct Entry {
    id: Id,
    tag: gimli::DwTag,
    name: String,
    of: Id,
    size: Option<usize>,
    offset: usize,
    length: usize,
    value: i64,
    encoding: Option<DwAte>,
    declaration: bool,
    bit_field: bool,
    children: Vec<Entry>,
}

impl Entry {
    fn read<'a>(unit: gimli::UnitRef<Bytes<'a>>, node: gimli::EntriesTreeNode<Bytes<'a>>) -> Result<Self> {
        let mut entry = Self {
            id: node.entry().offset().0,
            tag: node.entry().tag(),
            name: String::new(),
            of: VOID,
            size: None,
            offset: 0,
            length: 0,
            value: 0,
            encoding: None,
            declaration: false,
            bit_field: false,
            children: Vec::new(),
        };
        let mut attributes = node.entry().attrs();
        while let Some(attribute) = attributes.next()? {
            entry.set(unit, attribute.name(), attribute.value())?;
        }
        // Types that are local to a function are no part of a header's interface.
        if entry.tag != dw::DW_TAG_subprogram {
            let mut children = node.children();
            while let Some(child) = children.next()? {
                entry.children.push(Self::read(unit, child)?);
            }
        }
        Ok(entry)
    }

    fn set<'a>(
        &mut self,
        unit: gimli::UnitRef<Bytes<'a>>,
        name: DwAt,
        value: AttributeValue<Bytes<'a>>,
    ) -> Result<()> {
        let number = || value.udata_value().and_then(|number| usize::try_from(number).ok());
        match (name, value) {
            (dw::DW_AT_name, _) => self.name = unit.attr_string(value)?.to_string_lossy().into_owned(),
            (dw::DW_AT_type, AttributeValue::UnitRef(offset)) => self.of = offset.0,
            (dw::DW_AT_byte_size, _) => self.size = number(),
            // Only a virtual base class has a computed offset; it then matches no field.
            (dw::DW_AT_data_member_location, _) => self.offset = number().unwrap_or(usize::MAX / 2),
            (dw::DW_AT_data_bit_offset, _) => self.offset = number().unwrap_or(0) / 8,
            (dw::DW_AT_count, _) => self.length = number().unwrap_or(0),
            (dw::DW_AT_upper_bound, _) => self.length = number().map_or(0, |last| last.wrapping_add(1)),
            (dw::DW_AT_const_value, AttributeValue::Sdata(signed)) => self.value = signed,
            (dw::DW_AT_const_value, _) => self.value = value.udata_value().unwrap_or(0) as i64,
            (dw::DW_AT_encoding, AttributeValue::Encoding(encoding)) => self.encoding = Some(encoding),
            (dw::DW_AT_declaration, _) => self.declaration = true,
            (dw::DW_AT_bit_size, _) => self.bit_field = true,
            _ => {}
        }
        Ok(())
    }

    /// Records the types among this entry's descendants. `scope` is their C++ namespace, such as `a::b::`.
    fn collect(&self, types: &mut Types, scope: &str, pointer_size: usize) {
        for child in &self.children {
            let name = &child.name;
            if let Some(found) = child.as_type(pointer_size) {
                let keyword = match &found {
                    Type::Typedef { .. } => Some(""),
                    Type::Record { union, .. } if !child.declaration => {
                        Some(if *union { "union " } else { "struct " })
                    }
                    _ => None,
                };
                // A name in the global scope hides the same name in a namespace or a class.
                if let Some(keyword) = keyword
                    && !name.is_empty()
                    && (scope.is_empty() || !types.by_name.contains_key(name))
                {
                    types.by_name.insert(name.clone(), (child.id, format!("{keyword}{scope}{name}")));
                }
                types.by_id.insert(child.id, found);
            }
            if !child.children.is_empty() {
                let scope = if name.is_empty() { scope.to_owned() } else { format!("{scope}{name}::") };
                child.collect(types, &scope, pointer_size);
            }
        }
    }

    fn as_type(&self, pointer_size: usize) -> Option<Type> {
        let (name, size, of) = (self.name.clone(), self.size.unwrap_or(0), self.of);
        let children = |tag| self.children.iter().filter(move |child| child.tag == tag);
        Some(match self.tag {
            dw::DW_TAG_base_type => match self.encoding? {
                dw::DW_ATE_signed | dw::DW_ATE_signed_char => Type::Integer { name, size, signed: true },
                dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_boolean | dw::DW_ATE_UTF => {
                    Type::Integer { name, size, signed: false }
                }
                dw::DW_ATE_float => Type::Float { name, size },
                _ => Type::Other { name, size },
            },
            dw::DW_TAG_enumeration_type => {
                let values = children(dw::DW_TAG_enumerator).map(|child| (child.name.clone(), child.value));
                Type::Enum { name, size, values: values.collect() }
            }
            dw::DW_TAG_pointer_type => Type::Pointer { to: of, size: self.size.unwrap_or(pointer_size) },
            dw::DW_TAG_reference_type => Type::Other { name: "reference".into(), size: pointer_size },
            dw::DW_TAG_array_type => Type::Array {
                of,
                lengths: children(dw::DW_TAG_subrange_type).map(|child| child.length).collect(),
            },
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type => {
                let stored = children(dw::DW_TAG_member).filter(|child| !child.declaration);
                let members = children(dw::DW_TAG_inheritance).chain(stored).map(|child| Member {
                    name: child.name.clone(),
                    offset: child.offset,
                    id: child.of,
                    bit_field: child.bit_field,
                });
                Type::Record {
                    name,
                    size,
                    union: self.tag == dw::DW_TAG_union_type,
                    members: members.collect(),
                }
            }
            dw::DW_TAG_subroutine_type => Type::Function {
                returns: of,
                arguments: children(dw::DW_TAG_formal_parameter).map(|child| child.of).collect(),
                variadic: children(dw::DW_TAG_unspecified_parameters).next().is_some(),
            },
            dw::DW_TAG_typedef => Type::Typedef { name, of },
            dw::DW_TAG_const_type => Type::Qualified { of, constant: true },
            dw::DW_TAG_volatile_type | dw::DW_TAG_restrict_type => Type::Qualified { of, constant: false },
            _ => return None,
        })
    }
}
