//! Draws a block's bytes.

use super::CudaHeader;
use crate::{
    Error,
    types::{Id, Type, Types},
};

/// The most characters that a bar may take.
const BAR: usize = 48;

struct Row {
    offset: usize,
    size: usize,
    mark: char,
    name: String,
    c_type: String,
}

impl CudaHeader {
    /// A drawing of the header's struct `name`, mirrored or not, with its holes and union arms.
    pub fn show(&self, name: &str) -> Result<String, Error> {
        let Some((id, align)) = self.types.record(name) else {
            return Err(self.unknown_block(name));
        };
        let size = self.types.size(id);
        let mut rows = Vec::new();
        add_rows(&self.types, id, 0, "", &mut rows);

        let scale = size.div_ceil(BAR).next_power_of_two();
        let cells = size.div_ceil(scale);
        let names = rows.iter().map(|row| row.name.len()).fold("field".len(), usize::max);
        let mut text = format!(
            "{name} in CUDA {}: {size} bytes, aligned to {align}\n\
             One cell is {scale} B: # field, = struct or union, . hole, | starts a union arm\n\n\
             offset  size  {:cells$}    {:names$}  type\n",
            self.version, "", "field"
        );
        for Row { offset, size, mark, name, c_type } in rows {
            let covered = offset / scale..(offset + size).div_ceil(scale);
            let bar: String =
                (0..cells).map(|cell| if covered.contains(&cell) { mark } else { ' ' }).collect();
            text += format!("{offset:6}  {size:4}  [{bar}]  {name:names$}  {c_type}").trim_end();
            text.push('\n');
        }
        Ok(text)
    }
}

fn add_rows(types: &Types, id: Id, start: usize, indent: &str, rows: &mut Vec<Row>) {
    let Type::Record { members, union, size, .. } = types.resolved(id) else { return };
    let hole = |from: usize, to: usize| {
        let name = format!("{indent}(hole)");
        (from < to).then(|| Row {
            offset: start + from,
            size: to - from,
            mark: '.',
            name,
            c_type: String::new(),
        })
    };
    let mut end = 0;
    for member in members {
        let Some(inner) = member.offset else { continue };
        rows.extend(hole(end, inner));
        let offset = start + inner;
        let size = member.bit_field.unwrap_or(types.size(member.id));
        let mark = if matches!(types.resolved(member.id), Type::Record { .. }) { '=' } else { '#' };
        let arm = if *union { "| " } else { "" };
        let name = if member.name.is_empty() { "(anonymous)" } else { &member.name };
        let c_type = types.c_name(member.id) + if member.bit_field.is_some() { " (bit-field)" } else { "" };
        rows.push(Row { offset, size, mark, name: format!("{indent}{arm}{name}"), c_type });
        add_rows(types, member.id, offset, &format!("{indent}  {}", " ".repeat(arm.len())), rows);
        end = end.max(inner + size);
    }
    rows.extend(hole(end, *size));
}
