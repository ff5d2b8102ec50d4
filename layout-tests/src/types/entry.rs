//! One entry of debug information, in DWARF's terms, and the type that it stands for.

use gimli::{DwAte, DwTag, constants as dw};

use super::{Declaration, Id, Location, Member, Type, Types, VOID};

/// Only the attributes that layouts need.
#[derive(Default)]
pub struct Entry {
    pub id: Id,
    pub tag: Option<DwTag>,
    pub name: String,
    pub of: Id,
    pub size: Option<usize>,
    pub align: Option<usize>,
    pub offset: usize,
    /// The first bit of a bit-field, counted from the start of its struct.
    pub first_bit: Option<usize>,
    pub bits: Option<usize>,
    pub length: usize,
    pub value: i64,
    pub encoding: Option<DwAte>,
    pub declaration: bool,
    pub virtual_base: bool,
    pub private: bool,
    pub scoped: bool,
    pub location: Option<Location>,
    pub children: Vec<Entry>,
}

impl Entry {
    /// Adds the entry to `types`, if it is a type. `scope` is its namespace or module, such as `a::b::`.
    pub fn add_to(&self, types: &mut Types, scope: &str, pointer_size: usize) {
        let Some(found) = self.as_type(pointer_size) else { return };
        let hides = match found {
            Type::Typedef { .. } => Some(true),
            Type::Record { .. } | Type::Incomplete { .. } | Type::Enum { .. } | Type::Variants { .. } => {
                Some(false)
            }
            _ => None,
        };
        if let Some(hides) = hides {
            let declaration =
                Declaration { scope: scope.into(), name: self.name.clone(), location: self.location.clone() };
            let incomplete = |id| matches!(types.get(id), Type::Incomplete { .. });
            if !self.name.is_empty()
                && (hides || types.named(&declaration.qualified()).is_none_or(incomplete))
            {
                types.by_name.insert(declaration.qualified(), self.id);
            }
            types.declarations.insert(self.id, declaration);
        }
        if let Some(align) = self.align.filter(|_| types.rust) {
            types.alignments.insert(self.id, align);
        }
        types.scoped_enums.extend(self.scoped.then_some(self.id));
        types.by_id.insert(self.id, found);
    }

    pub fn tagged(&self, tag: DwTag) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.tag == Some(tag))
    }

    fn as_type(&self, pointer_size: usize) -> Option<Type> {
        let name = self.name.clone();
        let size = self.size.unwrap_or(0);
        let of = self.of;
        Some(match self.tag? {
            dw::DW_TAG_base_type => match self.encoding? {
                dw::DW_ATE_signed | dw::DW_ATE_signed_char => Type::Integer { name, size, signed: true },
                dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char | dw::DW_ATE_boolean | dw::DW_ATE_UTF => {
                    Type::Integer { name, size, signed: false }
                }
                dw::DW_ATE_float => Type::Float { name, size },
                dw::DW_ATE_complex_float => Type::Complex { name, size },
                _ => Type::Other { name, size },
            },
            dw::DW_TAG_enumeration_type => {
                let values =
                    self.tagged(dw::DW_TAG_enumerator).map(|child| (child.name.clone(), child.value));
                Type::Enum { name, size, values: values.collect() }
            }
            dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => {
                Type::Pointer { name, to: of, size: self.size.unwrap_or(pointer_size) }
            }
            dw::DW_TAG_ptr_to_member_type => {
                Type::Other { name: "pointer to member".into(), size: self.size.unwrap_or(pointer_size) }
            }
            dw::DW_TAG_array_type => Type::Array {
                of,
                lengths: self.tagged(dw::DW_TAG_subrange_type).map(|child| child.length).collect(),
            },
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type => self.as_record(),
            dw::DW_TAG_subroutine_type => Type::Function {
                returns: of,
                arguments: self.tagged(dw::DW_TAG_formal_parameter).map(|child| child.of).collect(),
                variadic: self.tagged(dw::DW_TAG_unspecified_parameters).next().is_some(),
            },
            dw::DW_TAG_typedef => Type::Typedef { name, of },
            dw::DW_TAG_const_type => Type::Qualified { of, constant: true },
            dw::DW_TAG_volatile_type | dw::DW_TAG_restrict_type | dw::DW_TAG_atomic_type => {
                Type::Qualified { of, constant: false }
            }
            _ => return None,
        })
    }

    fn as_record(&self) -> Type {
        let name = self.name.clone();
        let size = self.size.unwrap_or(0);
        let stored = || self.tagged(dw::DW_TAG_member).filter(|child| !child.declaration);
        if self.declaration {
            Type::Incomplete { name }
        } else if let Some(part) = self.tagged(dw::DW_TAG_variant_part).next() {
            let variants = part.tagged(dw::DW_TAG_variant).flat_map(|variant| &variant.children);
            Type::Variants { name, size, variants: variants.map(|member| member.of).collect() }
        } else if let Some(name) = name.strip_prefix("enum2$<").and_then(|name| name.strip_suffix('>')) {
            // For MSVC, rustc describes an enum as a union of its variants and its tag.
            let variants = stored().filter(|member| member.name.starts_with("variant"));
            Type::Variants {
                name: name.trim().into(),
                size,
                variants: variants.map(|member| member.of).collect(),
            }
        } else {
            let members = self.tagged(dw::DW_TAG_inheritance).chain(stored()).map(Self::as_member);
            let members = members.filter(|member| member.id != VOID).collect();
            Type::Record { name, size, union: self.tag == Some(dw::DW_TAG_union_type), members }
        }
    }

    fn as_member(&self) -> Member {
        let first_bit = self.first_bit.unwrap_or(0);
        let offset = if self.first_bit.is_some() { first_bit / 8 } else { self.offset };
        Member {
            name: self.name.clone(),
            offset: (!self.virtual_base).then_some(offset),
            id: self.of,
            bit_field: self.bits.map(|bits| bits.saturating_add(first_bit % 8).div_ceil(8)),
            private: self.private,
            location: self.location.clone(),
        }
    }
}
