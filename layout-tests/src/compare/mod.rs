//! Compares a user's Rust types with a header's by what their bytes mean.
//!
//! Members are paired by name. What is left is paired by place, and opened up where the two sides group the same
//! bytes differently. In the end two scalars agree if their offset, size and class do. Each pair of types is
//! compared once, and an array by one element, so the cost follows the declarations and not the bytes.
//!
//! A *block* is a pair of types that is judged by itself: one that the user asked for, the targets of two
//! pointers, two enums, or two structs that are passed to a function. Blocks wait in a queue, so a chain or a cycle of pointers needs no recursion.

mod bit_fields;
mod contents;
mod finding;
mod members;
mod pointers;
mod side;
mod signatures;
mod slot;
mod unions;
mod variants;
mod waivers;

use std::{
    collections::{HashMap, HashSet, VecDeque},
    rc::Rc,
};

pub use finding::{Fault, Finding, Findings};
pub use side::Side;
pub use signatures::RESULT;
use slot::Shape;
pub use slot::Slot;

use crate::{
    Error,
    rules::Rules,
    types::{Id, MAX_DEPTH, Type, Types},
};

/// How many members may be visited in one block. Only unions within unions, or huge types that the two sides group
/// differently, come near it.
const MAX_STEPS: usize = 500_000;

pub struct Pair {
    pub rust: Id,
    pub header: Id,
    /// What to call it, if Rust's type has no name of its own.
    pub label: Option<String>,
}

pub struct Block {
    pub pair: Pair,
    pub findings: Findings,
}

/// The types that have been compared, as blocks or inside them.
#[derive(Default)]
pub struct Seen {
    pub rust: HashSet<Id>,
    pub header: HashSet<Id>,
    /// Rust's enums whose values have been compared.
    pub enums: HashSet<Id>,
}

pub struct Comparison<'a> {
    pub rust: Side<'a>,
    pub header: Side<'a>,
    pub seen: Seen,
    rules: &'a Rules,
    known: HashMap<(Shape, Shape), Rc<Findings>>,
    depths: [HashMap<Id, usize>; 2],
    /// The Rust type of the block in hand, for errors.
    current: Id,
    depth: usize,
    steps: usize,
}

impl<'a> Comparison<'a> {
    pub fn new(rust: &'a Types, header: &'a Types, rules: &'a Rules) -> Self {
        Self {
            rust: Side { types: rust, is_rust: true },
            header: Side { types: header, is_rust: false },
            seen: Seen::default(),
            rules,
            known: HashMap::new(),
            depths: Default::default(),
            current: Id::default(),
            depth: 0,
            steps: 0,
        }
    }

    /// One block for each of `roots`, in order, and then those that their pointers lead to.
    pub fn blocks(&mut self, roots: Vec<Pair>) -> Result<Vec<Block>, Error> {
        let types = roots
            .iter()
            .zip(0..)
            .filter(|(pair, _)| !self.header.types.parameters.contains_key(&pair.header));
        let mut numbers: HashMap<_, _> =
            types.map(|(pair, n)| (self.key((pair.rust, pair.header)), n)).collect();
        let count = roots.len();
        let mut waiting = VecDeque::from(roots);
        let mut blocks = Vec::new();
        let mut users = HashMap::<usize, Vec<_>>::new();
        let mut targets = Vec::new();
        while let Some(pair) = waiting.pop_front() {
            let mut findings = self.block(&pair)?;
            findings.faults.retain(|finding| !self.is_waived(&pair, finding, Rules::waives));
            targets.push(Vec::new());
            for (&(rust, header), pointer) in &findings.pointers {
                let target = *numbers.entry(self.key((rust, header))).or_insert_with(|| {
                    waiting.push_back(Pair { rust, header, label: None });
                    blocks.len() + waiting.len()
                });
                users.entry(target).or_default().push((blocks.len(), pointer.clone()));
                targets[blocks.len()]
                    .extend((!self.is_waived(&pair, pointer, Rules::would_waive)).then_some(target));
            }
            blocks.push(Block { pair, findings });
        }

        // A block that agrees in itself still differs if it leads to one that does not.
        let mut differing: VecDeque<_> = (0..blocks.len()).filter(|&n| !blocks[n].findings.agree()).collect();
        while let Some(target) = differing.pop_front() {
            for (user, pointer) in users.remove(&target).unwrap_or_default() {
                if !self.is_waived(&blocks[user].pair, &pointer, Rules::waives)
                    && blocks[user].findings.agree()
                {
                    blocks[user].findings.faults.push(pointer);
                    differing.push_back(user);
                }
            }
        }

        // What only waived pointers lead to is left out.
        let mut is_reached = vec![false; blocks.len()];
        let mut reached = Vec::from_iter(0..count);
        while let Some(number) = reached.pop() {
            is_reached[number] = true;
            reached.append(&mut targets[number]);
        }
        Ok(blocks
            .into_iter()
            .zip(is_reached)
            .filter(|(_, is_reached)| *is_reached)
            .map(|(block, _)| block)
            .collect())
    }

    fn key(&self, (rust, header): (Id, Id)) -> (Id, Id, Option<usize>) {
        (self.rust.types.resolve(rust), self.header.types.resolve(header), self.header.types.align(header))
    }

    fn block(&mut self, &Pair { rust, header, ref label }: &Pair) -> Result<Findings, Error> {
        (self.current, self.steps) = (rust, 0);
        self.check_depth(rust, header)?;
        let mut findings = Findings::default();
        if let Type::Function { .. } = self.header.types.resolved(header) {
            self.signatures(
                rust,
                header,
                &label.clone().unwrap_or_else(|| self.current_name()),
                &mut findings,
            )?;
            return Ok(findings);
        }
        if let (Type::Typedef { of: ours, .. }, Type::Typedef { of: theirs, .. }, true) = (
            self.rust.types.get(rust),
            self.header.types.get(header),
            self.header.types.parameters.contains_key(&header),
        ) {
            // `extern int table[];` has no length.
            let is_open = self.header.types.flatten(*theirs).1.first() == Some(&0);
            let of = |side: Side, id: Id| side.whole(if is_open { side.types.flatten(id).0 } else { id });
            let location = self.header.types.location(header).cloned();
            self.pair(&of(self.rust, *ours), &Slot { location, ..of(self.header, *theirs) }, &mut findings)?;
            return Ok(findings);
        }
        let rust = self.rust.whole(rust);
        let header = self.header.whole(header);
        self.pair(&rust, &header, &mut findings)?;
        self.variants(&rust, &header, &mut findings);

        let is_record = self.header.types.is_record(header.shape.id);
        let alignments = (self.rust.types.align(rust.shape.id), self.header.types.align(header.shape.id));
        let name = self.rust.types.c_name(rust.shape.id);
        match alignments {
            _ if !is_record => {}
            (Some(ours), Some(theirs)) if ours < theirs => {
                let after_size = findings.faults.iter().take_while(|fault| fault.path.is_empty()).count();
                findings.faults.insert(after_size, Finding::new(Fault::Alignment, Some(&rust), Some(&header)));
            }
            (Some(ours), Some(theirs)) if ours > theirs && findings.agree() => findings.note(format!(
                "{name} is aligned to {ours} in Rust and only to {theirs} in the header; one that C placed may be misaligned"
            )),
            (Some(_), Some(_)) => {}
            _ => findings.note(format!("the alignment of {name} was not compared: the compiler would not give it")),
        }
        Ok(findings)
    }

    /// Bounds every recursion over the two types.
    fn check_depth(&mut self, rust: Id, header: Id) -> Result<(), Error> {
        let [ours, theirs] = &mut self.depths;
        let depths = self
            .rust
            .types
            .depth(rust, MAX_DEPTH, ours)
            .and(self.header.types.depth(header, MAX_DEPTH, theirs));
        depths.map(drop).ok_or_else(|| Error::TooDeep { name: self.current_name() })
    }

    fn spend(&mut self, steps: usize) -> Result<(), Error> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS {
            return Err(Error::TooComplex { name: self.current_name(), limit: MAX_STEPS });
        }
        Ok(())
    }

    fn current_name(&self) -> String {
        self.rust.types.declared_as(self.current).next().map_or("the type".into(), |found| found.name.clone())
    }
}
