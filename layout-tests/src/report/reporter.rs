//! Gathers the findings of several files and views into one report, with each finding once.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    Drawing, Mismatch, Report, Unchecked,
    excerpt::{Lines, Spot},
};
use crate::{c::File, rules::Rules, types::Location};

#[derive(Default)]
pub struct Reporter {
    pub report: Report,
    lines: Lines,
    listed: HashSet<String>,
    drawn: HashSet<String>,
    notes: BTreeSet<String>,
}

impl Reporter {
    /// Starts with what could not be read of the `files`, of which there is at least one.
    pub fn new<'a>(files: impl IntoIterator<Item = &'a File>, rules: &Rules) -> Self {
        let mut reporter = Self::default();
        for (number, file) in files.into_iter().enumerate() {
            if number == 0 {
                reporter.report.header.clone_from(&file.path);
            }
            reporter.notes.extend(file.notes.iter().cloned());
            let name = file.path.file_name().unwrap_or_default().to_string_lossy();
            if let Some(cause) = file.unread.as_ref().filter(|_| !rules.waives(&name, "", "device")) {
                let fix = format!(
                    "mend that; if no device reads it, say {}",
                    rules.how_to_waive(&format!("{name}: device"))
                );
                reporter.leave(
                    &name,
                    format!("the device's layout could not be read: {cause}"),
                    fix,
                    Spot::default(),
                );
            }
        }
        reporter
    }

    /// The spots are Rust's and the header's.
    pub fn add(&mut self, mut mismatch: Mismatch, spots: [Spot; 2]) {
        mismatch.excerpts = spots.map(|spot| self.lines.excerpt(spot));
        [mismatch.rust_location, mismatch.location] =
            mismatch.excerpts.each_ref().map(|excerpt| excerpt.as_ref().map(|it| (it.file.clone(), it.line)));
        if self
            .listed
            .insert(format!("{:?}", (mismatch.identity(), &mismatch.location, &mismatch.rust_location)))
        {
            self.report.mismatches.push(mismatch);
        }
    }

    /// Notes something that faces C, and was not compared.
    pub fn leave(&mut self, item: &str, reason: String, fix: String, spot: Spot) {
        let excerpt = self.lines.excerpt(spot);
        let location = excerpt.as_ref().map(|it| (it.file.clone(), it.line));
        self.report.unchecked.push(Unchecked { item: item.into(), reason, fix, location, excerpt });
    }

    pub fn note(&mut self, note: String) {
        self.notes.insert(note);
    }

    pub fn draw(&mut self, item: &str, drawing: impl FnOnce(&str) -> Option<Drawing>) {
        if self.drawn.insert(item.into()) {
            self.report.drawings.extend(drawing(item));
        }
    }

    /// Fails each waiver that nothing needed. They stand in `settings`, if anywhere.
    pub fn check_waivers(&mut self, rules: &Rules, settings: Option<&Location>) {
        for text in rules.unused_waivers() {
            let spot = Spot::new(settings.cloned(), ["waive", text]);
            self.leave(
                text,
                "this waiver matches no finding".into(),
                "remove it, or correct its name".into(),
                spot,
            );
        }
    }

    /// The mismatches of one item end up side by side.
    pub fn finish(mut self) -> Report {
        let mut places = HashMap::new();
        for found in &self.report.mismatches {
            let next = places.len();
            places.entry(found.item.clone()).or_insert(next);
        }
        self.report.mismatches.sort_by_key(|found| places[&found.item]);
        Report { notes: self.notes.into_iter().collect(), ..self.report }
    }
}
