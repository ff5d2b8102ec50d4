//! Types as text.

use super::{Id, Type, Types};

impl Types {
    /// The type much as its source code spells it.
    pub fn c_name(&self, id: Id) -> String {
        self.c_name_with(id, false)
    }

    /// The type with every typedef expanded, so that equal types read the same.
    pub fn canonical(&self, id: Id) -> String {
        self.c_name_with(id, true)
    }

    /// The type and what its bytes hold, as in `size_t (unsigned)`.
    pub fn describe(&self, id: Id) -> String {
        format!("{} ({})", self.short_name(id), self.class(id))
    }

    /// The [`c_name`](Self::c_name) for a message. That of a template's instance or of a callback can fill a screen.
    pub fn short_name(&self, id: Id) -> String {
        let name = self.c_name(id);
        name.char_indices().nth(72).map_or(name.clone(), |(end, _)| format!("{}...", &name[..end]))
    }

    pub fn class(&self, id: Id) -> &'static str {
        match self.resolved(self.flatten(id).0) {
            Type::Integer { signed: true, .. } => "signed",
            Type::Integer { .. } => "unsigned",
            Type::Float { .. } | Type::Complex { .. } => "floating",
            Type::Enum { .. } => "enum",
            Type::Variants { .. } => "enum with data",
            Type::Pointer { .. } => "pointer",
            Type::Record { union: true, .. } => "union",
            Type::Record { .. } | Type::Incomplete { .. } => "struct",
            _ => "other",
        }
    }

    fn c_name_with(&self, id: Id, expand: bool) -> String {
        let c_name = |id: &Id| self.c_name_with(*id, expand);
        let tagged = |keyword: &str, name: &str| match self.rust {
            true => without_paths(name),
            false => format!("{keyword} {name}").trim_end().to_owned(),
        };
        match self.get(id) {
            Type::Void => "void".into(),
            Type::Typedef { of, .. } if expand => c_name(of),
            Type::Pointer { name, to, .. } if name.is_empty() && self.rust => {
                format!("*const {}", c_name(to))
            }
            Type::Pointer { name, to, .. } if name.is_empty() => format!("{} *", c_name(to)),
            Type::Integer { name, .. }
            | Type::Float { name, .. }
            | Type::Complex { name, .. }
            | Type::Typedef { name, .. }
            | Type::Other { name, .. } => name.clone(),
            Type::Pointer { name, .. } | Type::Variants { name, .. } => without_paths(name),
            Type::Enum { name, .. } => tagged("enum", name),
            Type::Record { name, union: true, .. } => tagged("union", name),
            Type::Record { name, .. } | Type::Incomplete { name } => tagged("struct", name),
            Type::Qualified { of, constant: false } => c_name(of),
            Type::Qualified { of, .. } => match self.get(*of) {
                Type::Pointer { .. } => format!("{}const", c_name(of)),
                _ => format!("const {}", c_name(of)),
            },
            Type::Array { of, lengths } if self.rust => {
                lengths.iter().rfold(c_name(of), |text, n| format!("[{text}; {n}]"))
            }
            Type::Array { of, lengths } => {
                // In C, the lengths of an element that is an array come last.
                let element = c_name(of);
                let is_array = matches!(self.get(*of), Type::Array { .. });
                let (name, inner) =
                    element.split_at(element.find('[').filter(|_| is_array).unwrap_or(element.len()));
                lengths.iter().fold(name.to_owned(), |text, n| format!("{text}[{n}]")) + inner
            }
            Type::Function { returns, arguments, variadic } => {
                let arguments: Vec<_> =
                    arguments.iter().map(c_name).chain(variadic.then(|| "...".into())).collect();
                format!("{} ({})", c_name(returns), arguments.join(", "))
            }
        }
    }
}

/// `Option<*const Node>` for `Option<*const app::tree::Node>`.
fn without_paths(name: &str) -> String {
    let mut pieces: Vec<_> = name.split("::").collect();
    let last = pieces.pop().unwrap_or_default();
    let kept = pieces.iter().map(|piece| piece.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_'));
    kept.chain([last]).collect()
}
