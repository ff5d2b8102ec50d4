//! The model, and the questions that it answers.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
    sync::Arc,
};

/// A type's place in the debug information.
pub type Id = usize;

/// The first unit's header lies at offset zero, so no real type does.
pub const VOID: Id = 0;

/// How deep structs, arrays and scopes may lie inside each other.
pub const MAX_DEPTH: usize = 64;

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
    Complex {
        name: String,
        size: usize,
    },
    Enum {
        name: String,
        size: usize,
        values: Vec<(String, i64)>,
    },
    /// A pointer or a reference. Only Rust gives it a name.
    Pointer {
        name: String,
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
    /// A struct that is declared and never defined.
    Incomplete {
        name: String,
    },
    /// A Rust enum whose variants hold data.
    Variants {
        name: String,
        size: usize,
        variants: Vec<Id>,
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
    /// Something that the other language has no type for, such as a pointer to a member.
    Other {
        name: String,
        size: usize,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Member {
    /// Empty for an anonymous struct or union, and for a C++ base class.
    pub name: String,
    /// `None` for a virtual base class, whose place is known only at run time.
    pub offset: Option<usize>,
    pub id: Id,
    /// For a bit-field, how many bytes its bits touch.
    pub bit_field: Option<usize>,
    pub private: bool,
    pub location: Option<Location>,
}

impl Member {
    /// The name as Rust source code has it: a tuple's field is `0`, not `__0`.
    pub fn rust_name(&self) -> &str {
        self.name.strip_prefix("__").filter(|number| number.parse::<usize>().is_ok()).unwrap_or(&self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: Arc<Path>,
    pub line: u64,
}

/// Where a struct, an enum or a typedef is declared.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    /// Its namespace or module, such as `a::b::`.
    pub scope: String,
    pub name: String,
    pub location: Option<Location>,
}

impl Declaration {
    pub fn qualified(&self) -> String {
        format!("{}{}", self.scope, self.name)
    }
}

#[derive(Debug, Default)]
pub struct Types {
    pub by_id: HashMap<Id, Type>,
    pub declarations: BTreeMap<Id, Declaration>,
    /// Exact alignments. rustc records them; a C compiler has to be asked.
    pub alignments: HashMap<Id, usize>,
    /// Types by their qualified name. A typedef hides a tag.
    pub by_name: BTreeMap<String, Id>,
    /// The names of the arguments of each function that has been [declared](Self::declare). Some may be empty.
    pub parameters: HashMap<Id, Vec<String>>,
    /// The classes with a destructor or a copy constructor, which C++ passes through a hidden pointer.
    pub passed_by_reference: HashSet<Id>,
    /// Those that C++ declares as `enum class`.
    pub scoped_enums: HashSet<Id>,
    /// Whether rustc described these types.
    pub rust: bool,
}

impl Types {
    pub fn get(&self, id: Id) -> &Type {
        self.by_id.get(&id).unwrap_or(&Type::Void)
    }

    /// Adds a type that the debug information lacks.
    pub fn add(&mut self, found: Type) -> Id {
        let id = Id::MAX - self.by_id.len();
        self.by_id.insert(id, found);
        id
    }

    /// Adds a function or a variable, as a typedef of its type.
    pub fn declare(&mut self, declaration: Declaration, of: Id, parameters: Vec<String>) -> Id {
        let id = self.add(Type::Typedef { name: declaration.name.clone(), of });
        self.declarations.insert(id, declaration);
        self.parameters.insert(id, parameters);
        id
    }

    pub fn named(&self, qualified: &str) -> Option<Id> {
        self.by_name.get(qualified).copied()
    }

    /// The struct or union of this name, and its alignment.
    pub fn record(&self, qualified: &str) -> Option<(Id, usize)> {
        let id = self.named(qualified).filter(|id| self.is_record(*id))?;
        Some((id, self.align(id)?))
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

    pub fn is_record(&self, id: Id) -> bool {
        matches!(self.resolved(id), Type::Record { .. })
    }

    pub fn is_union(&self, id: Id) -> bool {
        matches!(self.resolved(id), Type::Record { union: true, .. })
    }

    /// What a pointer points to.
    pub fn target(&self, id: Id) -> Option<Id> {
        match self.resolved(id) {
            Type::Pointer { to, .. } => Some(*to),
            _ => None,
        }
    }

    pub fn members(&self, id: Id) -> &[Member] {
        match self.resolved(id) {
            Type::Record { members, .. } => members,
            _ => &[],
        }
    }

    /// The names that `id` goes by, from the outermost typedef in.
    pub fn declared_as(&self, id: Id) -> impl Iterator<Item = &Declaration> {
        self.aliases(id).filter_map(|id| self.declarations.get(&id))
    }

    pub fn location(&self, id: Id) -> Option<&Location> {
        let mut all = self.declared_as(id).filter_map(|declaration| declaration.location.as_ref());
        if self.parameters.contains_key(&id) { all.next() } else { all.last() }
    }

    /// The element of an array of arrays, and their lengths from the outside in.
    pub fn flatten(&self, mut id: Id) -> (Id, Vec<usize>) {
        let mut all = Vec::new();
        while let Type::Array { of, lengths } = self.resolved(id) {
            all.extend(lengths);
            id = *of;
        }
        (id, all)
    }

    pub fn size(&self, id: Id) -> usize {
        let (element, lengths) = self.flatten(id);
        let size = match self.resolved(element) {
            Type::Integer { size, .. }
            | Type::Float { size, .. }
            | Type::Complex { size, .. }
            | Type::Enum { size, .. }
            | Type::Pointer { size, .. }
            | Type::Record { size, .. }
            | Type::Variants { size, .. }
            | Type::Other { size, .. } => *size,
            _ => 0,
        };
        lengths.into_iter().fold(size, usize::saturating_mul)
    }

    /// The alignment, if the compiler gave it or the type is made of scalars.
    pub fn align(&self, id: Id) -> Option<usize> {
        let given = |id| self.aliases(id).find_map(|id| self.alignments.get(&id).copied());
        let element = self.flatten(id).0;
        given(id).or_else(|| given(element)).or_else(|| match self.resolved(element) {
            Type::Integer { size, .. }
            | Type::Float { size, .. }
            | Type::Enum { size, .. }
            | Type::Pointer { size, .. } => Some((*size).max(1)),
            _ => None,
        })
    }

    /// The members that C code can name on a struct or union, with their offsets. Those of anonymous members
    /// are included.
    pub fn fields(&self, id: Id) -> Vec<(&Member, usize)> {
        let mut fields = Vec::new();
        for member in self.members(id) {
            let Some(offset) = member.offset else { continue };
            if member.name.is_empty() {
                let inner = self.fields(member.id).into_iter();
                fields.extend(inner.map(|(field, inner)| (field, offset.saturating_add(inner))));
            } else {
                fields.push((member, offset));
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

    /// How many levels `id` has, or `None` if more than `room`. A struct behind a pointer does not count.
    /// `known` keeps the answers, so that a type is measured once however often it is used.
    pub fn depth(&self, id: Id, room: usize, known: &mut HashMap<Id, usize>) -> Option<usize> {
        let id = self.resolve(id);
        if let Some(&depth) = known.get(&id) {
            return (depth <= room).then_some(depth);
        }
        let by_name = |id: &Id| {
            matches!(self.resolved(self.flatten(*id).0), Type::Record { .. } | Type::Variants { .. })
        };
        let inner: Vec<_> = match self.get(id) {
            Type::Record { members, .. } => members.iter().map(|member| member.id).collect(),
            Type::Variants { variants, .. } => variants.clone(),
            Type::Array { of, .. } => vec![*of],
            Type::Pointer { to, .. } => [*to].into_iter().filter(|id| !by_name(id)).collect(),
            Type::Function { returns, arguments, .. } => {
                arguments.iter().chain([returns]).copied().filter(|id| !by_name(id)).collect()
            }
            _ => Vec::new(),
        };
        let mut depth = 0;
        for id in inner {
            depth = depth.max(self.depth(id, room.checked_sub(1)?, known)? + 1);
        }
        known.insert(id, depth);
        Some(depth)
    }
}
