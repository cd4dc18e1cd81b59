//! From a parser's output to a model in spin form: loops, repeated pairs, signs and binary variables.

use rayon::prelude::*;

use crate::assemble::{Batch, assemble};
use crate::parsed_graph::{Pairs, ParsedGraph, Semantics, Sense, Storage};
use crate::text::{ParseResult, bail, quote};
use crate::{Duplicates, Format, Graph, Labels, Loaded, ReadOptions, ReadReport, SelfLoops, Vartype, memory};

/// Builds the model that `parsed` describes under `options`.
pub(crate) fn build_model(mut parsed: ParsedGraph, format: Format, options: &ReadOptions) -> ParseResult<Loaded> {
    if parsed.labels.is_empty() {
        bail!("found no vertices or edges");
    }
    if options.unweighted {
        parsed.parts.iter_mut().for_each(|part| part.weights = Vec::new());
        (parsed.semantics, parsed.offset, parsed.pins) = (Semantics::Graph, 0.0, Vec::new());
    }
    parsed.semantics = resolve_semantics(&parsed, format, options)?;
    let alternative = parsed.alternative.take().filter(|_| parsed.semantics == Semantics::Graph);
    apply_conventions(parsed, format, options).map_err(|error| alternative.iter().fold(error, |e, h| e.with_hint(h)))
}

/// Combines the format's semantics with `options.energy` and `options.vartype`, which must not contradict it.
fn resolve_semantics(parsed: &ParsedGraph, format: Format, options: &ReadOptions) -> ParseResult<Semantics> {
    match (parsed.semantics, options.vartype) {
        (Semantics::Objective(_, declared), Some(given)) if declared != given => {
            bail!("the file's variables are {declared}, which contradicts `--vartype {given}`")
        }
        (semantics, _) if !options.energy => Ok(semantics),
        _ if options.unweighted => bail!("`--energy` needs the numbers that `--unweighted` ignores; give only one"),
        (Semantics::GraphWithFields | Semantics::LogWeight | Semantics::Objective(Sense::Maximize, _), _) => {
            bail!("this {format} file defines its own signs, which contradict `--energy`")
        }
        (objective @ Semantics::Objective(..), _) => Ok(objective),
        _ if parsed.len() > 0 && !has_weights(parsed) => bail!("`--energy` needs coefficients, and the file has none"),
        (_, vartype) => Ok(Semantics::Objective(Sense::Minimize, vartype.unwrap_or_default())),
    }
}

fn has_weights(parsed: &ParsedGraph) -> bool {
    parsed.parts.iter().any(|part| !part.weights.is_empty())
}

fn apply_conventions(mut parsed: ParsedGraph, format: Format, options: &ReadOptions) -> ParseResult<Loaded> {
    let is_model = matches!(parsed.semantics, Semantics::LogWeight | Semantics::Objective(..));
    let loop_rule = match options.self_loops {
        SelfLoops::Error if parsed.semantics != Semantics::Graph => SelfLoops::Field,
        rule => rule,
    };
    let mut duplicates = match options.duplicates {
        _ if options.unweighted => Duplicates::First,
        Duplicates::Error if is_model && parsed.storage != Storage::Triangle => Duplicates::Sum,
        rule => rule,
    };
    let loops: usize = parsed.parts.par_iter().map(|part| part.pairs.iter().filter(|(u, v)| u == v).count()).sum();
    let mut fields = if loops > 0 { collect_fields(&parsed, loop_rule)? } else { None };
    let loops_dropped = if fields.is_some() || (is_model && loop_rule == SelfLoops::Field) { 0 } else { loops };
    let (listed, has_weights) = (parsed.len() - loops, has_weights(&parsed));
    if let Semantics::Objective(sense, vartype) = parsed.semantics {
        if duplicates != Duplicates::Sum {
            // The conversion is linear in the terms, so any other merge has to precede it.
            let graph = assemble_parts(parsed.labels.clone(), &parsed.parts, duplicates)?;
            let factor = if parsed.storage == Storage::Triangle { 2.0 } else { 1.0 };
            let (pairs, weights) = graph.edge_list().map(|(u, v, weight)| ((u, v), factor * weight)).unzip();
            (parsed.parts, duplicates) = (vec![Pairs { pairs, weights }], Duplicates::Sum);
        } else if parsed.storage == Storage::Triangle {
            parsed.parts.iter_mut().flat_map(|part| &mut part.weights).for_each(|weight| *weight *= 2.0);
        }
        convert_objective(&mut parsed, sense, vartype, &mut fields)?;
    }
    if !fields.iter().flatten().chain([&parsed.offset]).all(|value| value.is_finite()) {
        bail!("the sum of a vertex's fields, or of the constant terms, is not finite");
    }

    let ParsedGraph { labels, parts, offset, pins, notes, storage, .. } = parsed;
    let graph = assemble_parts(labels, &parts, duplicates)?;
    let edges_merged = if storage == Storage::Matrix { 0 } else { listed - graph.edge_count() };
    let report = ReadReport { format, compression: None, loops_dropped, edges_merged, notes };
    Ok(Loaded { graph, fields, offset, pins, is_model, has_weights, report })
}

fn assemble_parts(labels: Labels, parts: &[Pairs], duplicates: Duplicates) -> ParseResult<Graph> {
    let batches = parts
        .iter()
        .map(|part| Batch { pairs: &part.pairs, weights: (!part.weights.is_empty()).then_some(&part.weights) });
    Ok(assemble(labels, &batches.collect::<Vec<_>>(), duplicates)?)
}

/// The fields that weighted loops represent under `rule`. A loop of weight 0 is always ignored.
fn collect_fields(parsed: &ParsedGraph, rule: SelfLoops) -> ParseResult<Option<Vec<f64>>> {
    let weighted = parsed.parts.iter().flat_map(|part| part.pairs.iter().zip(&part.weights));
    let mut loops = weighted.filter(|&(&(u, v), &weight)| u == v && weight != 0.0).peekable();
    match (loops.peek(), rule) {
        (None, _) | (_, SelfLoops::Drop) => Ok(None),
        (Some(&(&(vertex, _), weight)), SelfLoops::Error) => bail!(
            "vertex {} has a {} {weight}; give `--energy` if the file holds an energy to minimise (with \
             `--vartype binary` for a QUBO), `--self-loops field` if this is a field and positive weights are \
             ferromagnetic, or `--self-loops drop` to ignore it",
            quote(&parsed.labels.label(vertex).to_string()),
            if parsed.storage == Storage::List { "loop of weight" } else { "diagonal entry of" }
        ),
        (Some(_), SelfLoops::Field) => {
            let mut fields = allocate_fields(&parsed.labels)?;
            loops.for_each(|(&(vertex, _), weight)| fields[vertex as usize] += weight);
            Ok(Some(fields))
        }
    }
}

fn allocate_fields(labels: &Labels) -> ParseResult<Vec<f64>> {
    memory::require(8 * labels.len() as u128, "a field for each vertex")?;
    Ok(vec![0.0; labels.len()])
}

/// Substitutes x = (s + 1) / 2 for binary variables, and negates an energy E, whose weight is exp(-E).
fn convert_objective(
    parsed: &mut ParsedGraph,
    sense: Sense,
    vartype: Vartype,
    fields: &mut Option<Vec<f64>>,
) -> ParseResult<()> {
    if vartype == Vartype::Binary {
        let mut linear = fields.take().map_or_else(|| allocate_fields(&parsed.labels), Ok)?;
        for bias in &mut linear {
            *bias /= 2.0;
            parsed.offset += *bias;
        }
        for part in &mut parsed.parts {
            for (&(u, v), bias) in part.pairs.iter().zip(&mut part.weights).filter(|((u, v), _)| u != v) {
                *bias /= 4.0;
                linear[u as usize] += *bias;
                linear[v as usize] += *bias;
                parsed.offset += *bias;
            }
        }
        *fields = Some(linear);
    }
    if sense == Sense::Minimize {
        let weights = parsed.parts.iter_mut().flat_map(|part| &mut part.weights);
        // Subtracting from zero, unlike negating, never gives -0.
        weights.chain(fields.iter_mut().flatten()).chain([&mut parsed.offset]).for_each(|term| *term = 0.0 - *term);
    }
    Ok(())
}
