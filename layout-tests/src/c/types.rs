//! A header's types, as the compiler laid them out.

use std::collections::HashMap;

/// A type's place in the debug information.
pub type Id = usize;

/// The unit's header lies at offset zero, so no real type does.
pub const VOID: Id = 0;

#[derive(Debug)]
pub enum Type {
    Void,
    Integer {
        name: String,
        size: usize,
        signed: bool,
    },
    Float {
        name: String,
        size: usize,
    },
    Enum {
        name: String,
        size: usize,
        values: Vec<(String, i64)>,
    },
    Pointer {
        to: Id,
        size: usize,
    },
    Array {
        of: Id,
        lengths: Vec<usize>,
    },
    Record {
        name: String,
        size: usize,
        union: bool,
        members: Vec<Member>,
    },
    Function {
        returns: Id,
        arguments: Vec<Id>,
        variadic: bool,
    },
    Typedef {
        name: String,
        of: Id,
    },
    Qualified {
        of: Id,
        constant: bool,
    },
    /// Something that no Rust type stands for, such as a complex number or a C++ reference.
    Other {
        name: String,
        size: usize,
    },
}

#[derive(Clone, Debug)]
pub struct Member {
    /// Empty for an anonymous struct or union, and for a C++ base class.
    pub name: String,
    pub offset: usize,
    pub id: Id,
    pub bit_field: bool,
}

#[derive(Debug, Default)]
pub struct Types {
    pub(super) by_id: HashMap<Id, Type>,
    /// Typedefs and complete structs by their unqualified name, each with its spelling in source code.
    pub(super) by_name: HashMap<String, (Id, String)>,
}

impl Types {
    pub fn get(&self, id: Id) -> &Type {
        self.by_id.get(&id).unwrap_or(&Type::Void)
    }

    pub fn named(&self, name: &str) -> Option<Id> {
        self.by_name.get(name).map(|(id, _)| *id)
    }

    pub fn names(&self) -> impl Iterator<Item = (&str, Id)> {
        self.by_name.iter().map(|(name, (id, _))| (name.as_str(), *id))
    }

    /// How source code refers to the struct or union `name`, if the header defines one.
    pub fn record_spelling(&self, name: &str) -> Option<&str> {
        let (id, spelling) = self.by_name.get(name)?;
        matches!(self.resolved(*id), Type::Record { members, .. } if !members.is_empty()).then_some(spelling)
    }

    /// `id`, and each type that it is a typedef or a qualified form of.
    pub fn aliases(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |id| match self.get(*id) {
            Type::Typedef { of, .. } | Type::Qualified { of, .. } => Some(*of),
            _ => None,
        })
    }

    pub fn resolve(&self, id: Id) -> Id {
        self.aliases(id).last().unwrap_or(id)
    }

    pub fn resolved(&self, id: Id) -> &Type {
        self.get(self.resolve(id))
    }

    pub fn is_const(&self, id: Id) -> bool {
        self.aliases(id).any(|id| matches!(self.get(id), Type::Qualified { constant: true, .. }))
    }

    pub fn size(&self, id: Id) -> usize {
        match self.resolved(id) {
            Type::Integer { size, .. }
            | Type::Float { size, .. }
            | Type::Enum { size, .. }
            | Type::Pointer { size, .. }
            | Type::Record { size, .. }
            | Type::Other { size, .. } => *size,
            Type::Array { of, lengths } => {
                lengths.iter().fold(self.size(*of), |size, n| size.saturating_mul(*n))
            }
            _ => 0,
        }
    }

    /// The members that C code can name on a struct or union, those of anonymous members included.
    pub fn fields(&self, id: Id) -> Vec<Member> {
        let Type::Record { members, .. } = self.resolved(id) else { return Vec::new() };
        let mut fields = Vec::new();
        for member in members {
            if member.name.is_empty() {
                let inner = self.fields(member.id).into_iter();
                fields.extend(inner.map(|field| Member { offset: member.offset + field.offset, ..field }));
            } else {
                fields.push(member.clone());
            }
        }
        fields
    }

    pub fn enumerators(&self) -> impl Iterator<Item = &(String, i64)> {
        self.by_id.values().flat_map(|found| match found {
            Type::Enum { values, .. } => values.as_slice(),
            _ => &[],
        })
    }

    /// The type much as the header spells it.
    pub fn spell(&self, id: Id) -> String {
        self.spell_with(id, false)
    }

    /// The type with every typedef expanded, so that equal types read the same.
    pub fn canonical(&self, id: Id) -> String {
        self.spell_with(id, true)
    }

    fn spell_with(&self, id: Id, expand: bool) -> String {
        let spell = |id: &Id| self.spell_with(*id, expand);
        let tagged = |keyword: &str, name: &str| format!("{keyword} {name}").trim_end().to_owned();
        match self.get(id) {
            Type::Void => "void".into(),
            Type::Typedef { of, .. } if expand => spell(of),
            Type::Integer { name, .. }
            | Type::Float { name, .. }
            | Type::Typedef { name, .. }
            | Type::Other { name, .. } => name.clone(),
            Type::Enum { name, .. } => tagged("enum", name),
            Type::Record { name, union, .. } => tagged(if *union { "union" } else { "struct" }, name),
            Type::Pointer { to, .. } => format!("{} *", spell(to)),
            Type::Qualified { of, constant: false } => spell(of),
            Type::Qualified { of, .. } => match self.get(*of) {
                Type::Pointer { .. } => format!("{}const", spell(of)),
                _ => format!("const {}", spell(of)),
            },
            Type::Array { of, lengths } => lengths.iter().fold(spell(of), |text, n| format!("{text}[{n}]")),
            Type::Function { returns, arguments, variadic } => {
                let arguments: Vec<_> =
                    arguments.iter().map(spell).chain(variadic.then(|| "...".into())).collect();
                format!("{} ({})", spell(returns), arguments.join(", "))
            }
        }
    }
}
