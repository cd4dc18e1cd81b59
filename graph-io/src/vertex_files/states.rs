//! Starting states: saved samples, or a spin for each vertex.

use std::path::Path;

use indexmap::IndexMap;

use super::pins::{MIXED_CODING, parse_spin_rows};
use super::spin::parse_spin;
use super::vertex_index::VertexIndex;
use crate::input::Input;
use crate::npy::{self, Array};
use crate::table::normalize_column_name;
use crate::text::{ParseError, ParseResult, bail, parse_count, quote};
use crate::{Error, Labels, memory};

/// Reads one or more states, each with a spin of ±1 for every vertex.
///
/// The file is a `.npy` array or a table whose last axis is the vertices, or else `vertex spin` rows. Of saved samples
/// with several draws, each chain's last is taken.
pub fn read_states(path: &Path, labels: &Labels) -> Result<Vec<Vec<i8>>, Error> {
    let mut input = Input::open(path)?;
    let mut states = if input.starts_with(npy::SIGNATURE) {
        input.parse_bytes(|bytes| parse_array(bytes, labels))?
    } else {
        input.parse_text(|text| parse_table(text, labels))?
    };
    if states.is_empty() {
        return Err(input.error("found no states"));
    }
    if [0, -1].iter().all(|spin| states.iter().any(|state| state.contains(spin))) {
        return Err(input.error(MIXED_CODING));
    }
    states.iter_mut().flatten().for_each(|spin| *spin = if *spin == 1 { 1 } else { -1 });
    Ok(states)
}

fn parse_array(bytes: &[u8], labels: &Labels) -> ParseResult<Vec<Vec<i8>>> {
    let (array, vertices) = (Array::open(bytes)?, labels.len());
    let packed = array.is_bytes && array.shape.last() == Some(&vertices.div_ceil(8));
    let (chains, draws, width) = match array.shape[..] {
        [width] if width == vertices || packed => (1, 1, width),
        [chains, width] if width == vertices || packed => (chains, 1, width),
        [chains, draws, width] if draws > 0 && (width == vertices || packed) => (chains, draws, width),
        _ => bail!("the array has shape {:?}, and the graph {vertices} vertices", array.shape),
    };
    memory::require(chains as u128 * (vertices as u128 + 32), "the starting states")?;
    let (mut states, mut invalid) = (vec![vec![0; vertices]; chains], None);
    array.for_each(|at, value| {
        let (row, column) = (at / width, at % width);
        if row % draws + 1 < draws {
            return;
        }
        let state = &mut states[row / draws];
        if packed {
            // The first vertex is the highest bit, as `numpy.packbits` has it.
            let bits = state[8 * column..].iter_mut().zip((0..8).rev());
            bits.for_each(|(spin, bit)| *spin = i8::from((value as u8 >> bit) & 1 == 1));
        } else if [1.0, 0.0, -1.0].contains(&value) {
            state[column] = value as i8;
        } else {
            invalid = invalid.or(Some((row / draws, column as u32, value)));
        }
    })?;
    match invalid {
        None => Ok(states),
        Some((state, vertex, value)) => {
            Err(ParseError::new(format!("state {state} gives vertex {} the spin {value}", quote_label(labels, vertex))))
        }
    }
}

fn parse_table(text: &str, labels: &Labels) -> ParseResult<Vec<Vec<i8>>> {
    let index = VertexIndex::new(text, labels)?;
    let (table, vertices) = (&index.table, labels.len());
    let is_key = |name: &str| ["chain", "draw", "sweep", ""].contains(&normalize_column_name(name).as_str());
    let width = table.modal_width(0);
    let is_title = |row: &&Vec<&str>| {
        let is_data = |cell: &&str| parse_spin(cell).is_ok() || index.get(cell).is_some();
        // A title of two cells may end in a number.
        let leading = if row.len() == 2 { &row[..1] } else { row };
        row.len() != width && !is_key(row[0]) && !leading.iter().any(is_data)
    };
    let start = table.sample.iter().take_while(is_title).count();
    let first = table.sample.get(start).map_or(&[][..], Vec::as_slice);
    let by_chain = first.first().is_some_and(|name| normalize_column_name(name) == "chain");
    if !by_chain && (first.len() < vertices || vertices <= 2 || first.len() <= 2) {
        return Ok(vec![build_state(parse_spin_rows(&index, true)?, labels)?]);
    }
    let has_header = !first.iter().all(|cell| parse_spin(cell).is_ok());
    // Vertices may be called `draw` too.
    let max_keys = if has_header { first.len().saturating_sub(vertices).max(2 * usize::from(by_chain)) } else { 0 };
    let keys: Vec<_> = (0..first.len()).filter(|&column| is_key(first[column])).take(max_keys).collect();
    let columns: Vec<(usize, u32)> = if has_header {
        let names = first.iter().enumerate().filter(|(column, _)| !keys.contains(column));
        names.map(|(column, name)| Ok((column, index.find(name)?))).collect::<ParseResult<_>>()?
    } else {
        (0..vertices).zip(0..).collect()
    };
    build_state(columns.iter().map(|&(_, vertex)| (vertex, 1)).collect(), labels)?;

    let key =
        |names: &[&str]| keys.iter().copied().find(|&column| names.contains(&&*normalize_column_name(first[column])));
    let (chain, draw) = (key(&["chain"]), key(&["draw", "sweep"]));
    let (mut rows, mut latest) =
        (table.dialect.rows(table.skip_rows(start + usize::from(has_header))), IndexMap::new());
    while let Some(row) = rows.next()? {
        if row.len() != keys.len() + columns.len() {
            bail!(row[0], "this row has {} cells, not {}", row.len(), keys.len() + columns.len());
        }
        let mut state = vec![0; vertices];
        for &(column, vertex) in &columns {
            let of_vertex =
                |error: ParseError| error.with_hint(&format!("the vertex is {}", quote_label(labels, vertex)));
            state[vertex as usize] = parse_spin(row[column]).map_err(of_vertex)?;
        }
        let chain = chain.map_or(Ok(latest.len()), |column| parse_count(row[column], "the number of a chain"))?;
        let draw = draw.map_or(Ok(0), |column| parse_count(row[column], "the number of a draw"))?;
        if latest.get(&chain).is_none_or(|&(last, _)| last <= draw) {
            latest.insert(chain, (draw, state));
        }
    }
    Ok(latest.into_values().map(|(_, state)| state).collect())
}

/// The state with these spins, which must cover every vertex.
fn build_state(spins: Vec<(u32, i8)>, labels: &Labels) -> ParseResult<Vec<i8>> {
    let mut state = vec![0; labels.len()];
    spins.into_iter().for_each(|(vertex, spin)| state[vertex as usize] = spin);
    match state.iter().position(|&spin| spin == 0) {
        None => Ok(state),
        Some(vertex) => Err(ParseError::new(format!(
            "vertex {} has no spin, and a state needs all",
            quote_label(labels, vertex as u32)
        ))),
    }
}

fn quote_label(labels: &Labels, vertex: u32) -> String {
    quote(&labels.label(vertex).to_string())
}
