//! Draws a type's layouts side by side.

use std::collections::BTreeMap;

use crate::{
    c::Answers,
    compare::{Block, Fault, Finding, Side, Slot},
    report::{Column, Drawing, Row},
    types::{Id, Types},
};

/// How many lines are shown on each side of the first difference.
const CONTEXT: usize = 12;

/// `None` if the type differs only in what it points to. `header` is the side on which `block` was found.
pub fn draw(item: &str, rust: &Types, header: &Types, block: &Block, views: &[Answers]) -> Option<Drawing> {
    let faults = &block.findings.faults;
    let is_in_bytes = |finding: &Finding| !matches!(finding.fault, Fault::Target | Fault::Stated(_));
    if !faults.iter().any(is_in_bytes)
        || !header.is_record(block.pair.header) && !rust.is_record(block.pair.rust)
    {
        return None;
    }
    let first_difference = faults.iter().filter_map(Finding::first_difference).min();
    let column = |title, types, is_rust, id| column(title, Side { types, is_rust }, id, first_difference);
    let name = header
        .declared_as(block.pair.header)
        .find(|found| !found.name.is_empty())
        .map(|found| found.qualified());
    let on = |title, types| Some(column(title, types, false, Types::named(types, name.as_ref()?)?));
    let host = views.first().and_then(|view| on(view.side.word(), &view.types));
    let mut devices = views.iter().skip(1).filter_map(|view| on("device", &view.types));
    let both = host.and_then(|host| Some([devices.find(|device| !same_places(&host, device))?, host]));

    let mut columns = vec![column("Rust", rust, true, block.pair.rust)];
    match both {
        Some([device, host]) => columns.extend([host, device]),
        None => columns.push(column("header", header, false, block.pair.header)),
    }
    let text = text(&columns, first_difference);
    Some(Drawing { item: item.into(), first_difference, columns, text })
}

fn same_places(a: &Column, b: &Column) -> bool {
    let place = |row: &Row| (row.offset, row.size, row.name.clone());
    (a.size, a.align) == (b.size, b.align) && a.rows.iter().map(place).eq(b.rows.iter().map(place))
}

fn column(title: &'static str, side: Side, id: Id, first_difference: Option<usize>) -> Column {
    let whole = side.whole(id);
    let mut rows = Vec::new();
    add_rows(side, &whole, first_difference, &mut rows);
    Column { title, size: whole.size, align: side.types.align(id), rows }
}

/// A struct is shown by its fields if it is the whole type, or holds the first difference.
fn add_rows(side: Side, slot: &Slot, first_difference: Option<usize>, rows: &mut Vec<Row>) {
    let holds_difference = first_difference.is_some_and(|byte| (slot.offset..slot.end()).contains(&byte));
    let parts = if slot.owner.is_none() || holds_difference && !side.is_union(slot) {
        side.opened(slot)
    } else {
        Vec::new()
    };
    if parts.is_empty() {
        let spelling =
            side.types.short_name(slot.shape.id) + if slot.bit_field { " (bit-field)" } else { "" };
        rows.push(Row { offset: slot.offset, size: slot.size, name: slot.path.clone(), spelling });
    }
    parts.iter().for_each(|part| add_rows(side, part, first_difference, rows));
}

fn text(columns: &[Column], first_difference: Option<usize>) -> String {
    // Several rows may share an offset, so each line's key counts them too.
    let mut lines = BTreeMap::<(usize, usize), Vec<String>>::new();
    let blank = || vec![String::new(); columns.len()];
    for (n, column) in columns.iter().enumerate() {
        let mut shared = BTreeMap::new();
        for Row { offset, size, name, spelling } in &column.rows {
            let repeat = *shared.entry(*offset).and_modify(|count| *count += 1).or_insert(0);
            let colon = if name.is_empty() { "" } else { ": " };
            lines.entry((*offset, repeat)).or_insert_with(blank)[n] =
                format!("{name}{colon}{spelling} ({size} B)");
        }
    }
    let marked = first_difference.map(|byte| (byte, 0));
    if let Some(key) = marked {
        lines.entry(key).or_insert_with(blank);
    }

    let centre = lines.keys().position(|key| Some(*key) == marked).unwrap_or(0);
    let shown = centre.saturating_sub(CONTEXT)..centre + CONTEXT + 1;
    let titles = columns.iter().map(|Column { title, size, align, .. }| {
        format!("{title}: {size} B{}", align.map_or(String::new(), |align| format!(", aligned to {align}")))
    });
    let mut table = vec![("offset".to_owned(), titles.collect(), "")];
    for (n, (key, cells)) in lines.into_iter().enumerate() {
        if shown.contains(&n) {
            let mark = if Some(key) == marked { "<- the first byte that differs" } else { "" };
            table.push((key.0.to_string(), cells, mark));
        } else if n + 1 == shown.start || n == shown.end {
            table.push(("...".into(), blank(), ""));
        }
    }
    let widths: Vec<_> = (0..columns.len())
        .map(|n| table.iter().map(|line| line.1[n].chars().count()).max().unwrap_or(0))
        .collect();
    let line = |(offset, cells, mark): &(String, Vec<String>, &str)| {
        let cells: String =
            cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("    {offset:>6}  {cells}{mark}").trim_end().to_owned() + "\n"
    };
    table.iter().map(line).collect()
}
