//! Reads types from the DWARF debug information in an object file or a program.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use gimli::{AttributeValue, EndianSlice, Endianity, RunTimeEndian, UnitRef, constants as dw};
use object::{Object, ObjectSection, ObjectSymbol, RelocationKind, RelocationTarget};

use super::{Id, Location, MAX_DEPTH, Types, entry::Entry};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Bytes<'a> = EndianSlice<'a, RunTimeEndian>;

/// The debug sections of one file.
pub struct Sections {
    sections: gimli::DwarfSections<Vec<u8>>,
    endian: RunTimeEndian,
}

/// The types of one compilation unit.
pub struct Unit {
    pub types: Types,
    /// The first type argument of each generic function, by the function's address.
    pub type_arguments: HashMap<u64, Id>,
}

/// The types in the output of a C compiler.
pub fn read(object: &[u8]) -> Result<Types> {
    let sections = Sections::load(&object::File::parse(object)?)?;
    let dwarf = sections.dwarf();
    let header = dwarf.units().next()?.ok_or("the object file has none")?;
    Ok(read_unit(&dwarf, header, false)?.types)
}

impl Sections {
    pub fn load(file: &object::File) -> Result<Self> {
        let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let sections = gimli::DwarfSections::load(|section| relocated(file, section.name(), endian))?;
        Ok(Self { sections, endian })
    }

    /// The Rust unit that holds the code at `address`, if there is one.
    pub fn unit_at(&self, address: u64) -> Result<Option<Unit>> {
        let dwarf = self.dwarf();
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let mut ranges = dwarf.unit_ranges(&dwarf.unit(header)?)?;
            while let Some(range) = ranges.next()? {
                if (range.begin..range.end).contains(&address) {
                    return read_unit(&dwarf, header, true).map(Some);
                }
            }
        }
        Ok(None)
    }

    fn dwarf(&self) -> gimli::Dwarf<Bytes<'_>> {
        self.sections.borrow(|bytes| EndianSlice::new(bytes, self.endian))
    }
}

/// A section with its references to other sections filled in, which is otherwise the linker's job.
fn relocated(file: &object::File, name: &str, endian: RunTimeEndian) -> Result<Vec<u8>> {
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

/// Reads a unit, and the other units whose types it borrows, as it does after link-time optimisation.
fn read_unit<'a>(
    dwarf: &gimli::Dwarf<Bytes<'a>>,
    first: gimli::UnitHeader<Bytes<'a>>,
    rust: bool,
) -> Result<Unit> {
    let mut found = Unit { types: Types { rust, ..Types::default() }, type_arguments: HashMap::new() };
    let mut waiting = vec![first];
    let mut seen = vec![first.offset()];
    while let Some(header) = waiting.pop() {
        let unit = dwarf.unit(header)?;
        let mut reader = Reader {
            unit: unit.unit_ref(dwarf),
            found: &mut found,
            files: HashMap::new(),
            foreign: Vec::new(),
        };
        reader.entry(unit.entries_tree(None)?.root()?, "", 0, false)?;
        let mut headers = dwarf.units();
        while let Some(other) = headers.next()? {
            let used = reader.foreign.iter().any(|offset| offset.to_unit_offset(&other).is_some());
            if used && !seen.contains(&other.offset()) {
                seen.push(other.offset());
                waiting.push(other);
            }
        }
    }
    Ok(found)
}

struct Reader<'a, 'b> {
    unit: UnitRef<'b, Bytes<'a>>,
    found: &'b mut Unit,
    files: HashMap<u64, Option<Arc<Path>>>,
    /// References that may lead out of this unit.
    foreign: Vec<gimli::DebugInfoOffset>,
}

impl<'a> Reader<'a, '_> {
    /// Reads an entry and its descendants, and records the types among them.
    fn entry(
        &mut self,
        node: gimli::EntriesTreeNode<Bytes<'a>>,
        scope: &str,
        depth: usize,
        in_class: bool,
    ) -> Result<Entry> {
        let (mut entry, address) = self.attributes(node.entry(), in_class)?;
        let tag = node.entry().tag();
        let rust = self.found.types.rust;
        let is_function = tag == dw::DW_TAG_subprogram;
        let inner = match entry.name.as_str() {
            // nvcc gives an anonymous namespace a name that differs from run to run.
            name if name.is_empty() || depth == 0 || name.starts_with("_GLOBAL__N_") => scope.to_owned(),
            name => format!("{scope}{name}::"),
        };
        let mut children = node.children();
        while let Some(child) = children.next()? {
            // Types that are local to a C function are no part of a header's interface.
            if is_function && !(rust && child.entry().tag() == dw::DW_TAG_template_type_parameter) {
                continue;
            } else if depth > MAX_DEPTH * 2 {
                return Err(format!("declarations are nested more than {MAX_DEPTH} deep").into());
            }
            entry.children.push(self.entry(child, &inner, depth + 1, tag == dw::DW_TAG_class_type)?);
        }
        if let (true, Some(address), Some(argument)) = (is_function, address, entry.children.first()) {
            self.found.type_arguments.insert(address, argument.of);
        }
        entry.add_to(&mut self.found.types, scope, self.unit.encoding().address_size.into());
        if tag != dw::DW_TAG_variant_part && tag != dw::DW_TAG_variant {
            entry.children.clear();
        }
        Ok(entry)
    }

    /// The entry without its children, and its address if it is a Rust function.
    fn attributes(
        &mut self,
        source: &gimli::DebuggingInformationEntry<Bytes<'a>>,
        in_class: bool,
    ) -> Result<(Entry, Option<u64>)> {
        let mut entry = Entry {
            id: self.id(source.offset()),
            tag: Some(source.tag()),
            private: in_class,
            ..Entry::default()
        };
        let mut file = None;
        let mut line = None;
        let mut address = None;
        let mut bits_above = None;
        let rust = self.found.types.rust;
        let mut attributes = source.attrs();
        while let Some(attribute) = attributes.next()? {
            let value = attribute.value();
            let number = || value.udata_value().and_then(|number| usize::try_from(number).ok());
            match (attribute.name(), value) {
                (dw::DW_AT_name, _) => entry.name = self.text(value)?,
                (dw::DW_AT_type, AttributeValue::UnitRef(offset)) => entry.of = self.id(offset),
                (dw::DW_AT_type, AttributeValue::DebugInfoRef(offset)) => {
                    entry.of = offset.0;
                    self.foreign.push(offset);
                }
                (dw::DW_AT_byte_size, _) => entry.size = number(),
                (dw::DW_AT_alignment, _) => entry.align = number(),
                // nvcc writes an offset as an expression that adds it.
                (dw::DW_AT_data_member_location, AttributeValue::Exprloc(expression)) => {
                    match expression.operations(self.unit.encoding()).next()? {
                        Some(gimli::Operation::PlusConstant { value }) => entry.offset = value.try_into()?,
                        _ => entry.virtual_base = true,
                    }
                }
                (dw::DW_AT_data_member_location, _) => {
                    entry.offset = number().ok_or("an offset is no number")?
                }
                (dw::DW_AT_virtuality, _) => entry.virtual_base = true,
                (dw::DW_AT_data_bit_offset, _) => entry.first_bit = number(),
                (dw::DW_AT_bit_offset, AttributeValue::Sdata(signed)) => bits_above = Some(signed),
                (dw::DW_AT_bit_offset, _) => bits_above = value.udata_value().map(|bits| bits as i64),
                (dw::DW_AT_bit_size, _) => entry.bits = number(),
                (dw::DW_AT_count, _) => entry.length = number().unwrap_or(0),
                (dw::DW_AT_upper_bound, _) => entry.length = number().map_or(0, |last| last.wrapping_add(1)),
                (dw::DW_AT_const_value, AttributeValue::Sdata(signed)) => entry.value = signed,
                (dw::DW_AT_const_value, _) => entry.value = value.udata_value().unwrap_or(0) as i64,
                (dw::DW_AT_encoding, AttributeValue::Encoding(encoding)) => entry.encoding = Some(encoding),
                (dw::DW_AT_accessibility, AttributeValue::Accessibility(access)) => {
                    entry.private = access != dw::DW_ACCESS_public
                }
                (dw::DW_AT_enum_class, _) => entry.scoped = true,
                (dw::DW_AT_declaration, _) => entry.declaration = true,
                (dw::DW_AT_decl_file, AttributeValue::FileIndex(index)) if !rust => file = self.file(index),
                (dw::DW_AT_decl_line, _) => line = value.udata_value(),
                (dw::DW_AT_low_pc, _) if rust => address = self.unit.attr_address(value)?,
                _ => {}
            }
        }
        entry.location = file.zip(line).map(|(file, line)| Location { file, line });
        if let Some(above) = bits_above {
            entry.first_bit =
                Some(self.first_bit(&entry, above).ok_or("a bit-field lies outside its struct")?);
        }
        Ok((entry, address))
    }

    /// The older way to place a bit-field counts the bits `above` it in a word.
    fn first_bit(&self, field: &Entry, above: i64) -> Option<usize> {
        let word = field.offset.checked_mul(8)?;
        let above = isize::try_from(above).ok()?;
        if gimli::Reader::endian(gimli::Section::reader(&self.unit.dwarf.debug_info)).is_big_endian() {
            return word.checked_add_signed(above);
        }
        let end = word.checked_add(field.size?.checked_mul(8)?)?.checked_add_signed(above.checked_neg()?)?;
        end.checked_sub(field.bits?)
    }

    fn id(&self, offset: gimli::UnitOffset) -> Id {
        offset.to_debug_info_offset(&self.unit.header).map_or(offset.0, |offset| offset.0)
    }

    fn text(&self, value: AttributeValue<Bytes<'a>>) -> Result<String> {
        Ok(self.unit.attr_string(value)?.to_string_lossy().into_owned())
    }

    fn file(&mut self, index: u64) -> Option<Arc<Path>> {
        if !self.files.contains_key(&index) {
            self.files.insert(index, self.path(index).map(Arc::from));
        }
        self.files[&index].clone()
    }

    /// Links are followed, since nvcc reads a header through one.
    fn path(&self, index: u64) -> Option<PathBuf> {
        let header = self.unit.line_program.as_ref()?.header();
        let file = header.file(index)?;
        let mut path = PathBuf::from(
            self.unit.comp_dir.map(|dir| dir.to_string_lossy().into_owned()).unwrap_or_default(),
        );
        path.extend(file.directory(header).and_then(|folder| self.text(folder).ok()));
        path.push(self.text(file.path_name()).ok()?);
        Some(fs::canonicalize(&path).unwrap_or(path))
    }
}
