//! CPLEX LP files of a quadratic objective in binary variables, with no constraints other than bounds.

mod tokens;

use indexmap::IndexMap;

use self::tokens::{Section, is_name, split_keyword, statements, tokenize};
use crate::Vartype;
use crate::label_order::order_labels;
use crate::parsed_graph::{Pairs, ParsedGraph, Sense};
use crate::text::{ParseError, ParseResult, bail, is_comment, parse_number, quote};

/// `Max` and `Min` may also be vertices of an edge list, so those need a later keyword on a line of its own.
pub(super) fn has_signature(text: &str) -> bool {
    let mut lines = statements(text).filter(|line| !is_comment(line));
    let first = lines.next().unwrap_or("");
    let Some((Section::Minimize | Section::Maximize, rest)) = split_keyword(first) else { return false };
    (rest.is_empty() && first.len() > 4)
        || lines.any(|line| split_keyword(line).is_some_and(|(_, rest)| rest.is_empty()))
}

struct Variable {
    is_integer: bool,
    lower: f64,
    upper: f64,
}

#[derive(Default)]
struct Program<'a> {
    variables: IndexMap<&'a str, Variable, foldhash::fast::RandomState>,
    /// The objective's terms: up to two variables, and a coefficient.
    terms: Vec<([Option<usize>; 2], f64)>,
}

pub(super) fn read(text: &str) -> ParseResult<ParsedGraph> {
    let mut sections: Vec<(Section, &str, Vec<&str>)> = Vec::new();
    for line in statements(text) {
        match (split_keyword(line), sections.last_mut()) {
            (_, Some((Section::End, ..))) => break,
            (Some((section, rest)), _) => sections.push((section, line, tokenize(rest).collect())),
            (None, Some((.., tokens))) => tokens.extend(tokenize(line)),
            (None, None) if is_comment(line) => {}
            (None, None) => return Err(ParseError::expected("`Minimize` or `Maximize`", line)),
        }
    }
    if sections.pop().is_some_and(|(section, ..)| section != Section::End) {
        bail!("found no line `End`; the file is truncated, or if it is complete add that line");
    }
    let (mut program, mut sense) = (Program::default(), None);
    for (section, line, tokens) in &sections {
        match section {
            Section::Minimize | Section::Maximize if sense.is_none() => {
                sense = Some(if *section == Section::Minimize { Sense::Minimize } else { Sense::Maximize });
                program.parse_objective(skip_label(tokens))?;
            }
            Section::Constraints | Section::Bounds => program.parse_bounds(tokens, *section == Section::Bounds)?,
            Section::Binaries | Section::Integers => {
                for &token in tokens {
                    let index = program.intern(token)?;
                    let variable = &mut program.variables[index];
                    variable.is_integer = true;
                    if *section == Section::Binaries {
                        (variable.lower, variable.upper) = (variable.lower.max(0.0), variable.upper.min(1.0));
                    }
                }
            }
            _ if tokens.is_empty() => {}
            _ => bail!(line, "the section {} cannot be part of an Ising model", quote(line)),
        }
    }
    let Some(sense) = sense else { bail!("found no line `Minimize` or `Maximize`") };
    Ok(program.finish()?.with_objective(sense, Vartype::Binary))
}

fn skip_label<'a, 'b>(tokens: &'b [&'a str]) -> &'b [&'a str] {
    if let [_, ":", rest @ ..] = tokens { rest } else { tokens }
}

/// Consumes any signs and an optional number, and returns their product and whether there was a number.
fn parse_coefficient(tokens: &mut &[&str]) -> ParseResult<(f64, bool)> {
    let mut sign = 1.0;
    while let [first @ ("+" | "-"), rest @ ..] = *tokens {
        (sign, *tokens) = (if *first == "-" { -sign } else { sign }, rest);
    }
    let value = match tokens.first().copied().unwrap_or("") {
        token if token.starts_with(|c: char| c.is_ascii_digit() || c == '.') => parse_number(token, "coefficient")?,
        token if token.eq_ignore_ascii_case("inf") || token.eq_ignore_ascii_case("infinity") => f64::INFINITY,
        _ => return Ok((sign, false)),
    };
    *tokens = &tokens[1..];
    Ok((sign * value, true))
}

impl<'a> Program<'a> {
    fn intern(&mut self, name: &'a str) -> ParseResult<usize> {
        if !is_name(name) {
            return Err(ParseError::expected("the name of a variable", name));
        }
        let entry = self.variables.entry(name);
        let index = entry.index();
        entry.or_insert(Variable { is_integer: false, lower: 0.0, upper: f64::INFINITY });
        Ok(index)
    }

    /// Parses a sum of constants, linear terms and groups `[ a x * y + b x ^ 2 ] / 2`.
    fn parse_objective(&mut self, mut tokens: &[&'a str]) -> ParseResult<()> {
        // The factor on the terms of the open group, and its bracket.
        let (mut group, mut is_first) = (None, true);
        while let Some(&position) = tokens.first() {
            if let (Some(_), ["]", "/", "2" | "2.0", rest @ ..]) = (group, tokens) {
                (group, is_first, tokens) = (None, false, rest);
                continue;
            }
            if !is_first && position != "+" && position != "-" {
                return Err(ParseError::expected(
                    if group.is_some() { "`+`, `-` or `] / 2`" } else { "`+` or `-`" },
                    position,
                ));
            }
            let (coefficient, has_number) = parse_coefficient(&mut tokens)?;
            let variables;
            (variables, tokens) = match (group, tokens) {
                (None, ["[", rest @ ..]) if !has_number => {
                    (group, is_first, tokens) = (Some((coefficient / 2.0, position)), true, rest);
                    continue;
                }
                (Some(_), [u, "*", v, rest @ ..]) => ([Some(self.intern(u)?), Some(self.intern(v)?)], rest),
                (Some(_), [u, "^", "2", rest @ ..]) => ([Some(self.intern(u)?); 2], rest),
                (None, [u, rest @ ..]) if is_name(u) => ([Some(self.intern(u)?), None], rest),
                (None, rest) if has_number => ([None; 2], rest),
                _ => bail!(position, "expected a term such as `2 x`, or `2 x * y` between `[` and `] / 2`"),
            };
            self.terms.push((variables, coefficient * group.map_or(1.0, |(factor, _)| factor)));
            is_first = false;
        }
        group.map_or(Ok(()), |(_, position)| bail!(position, "this `[` has no `] / 2`"))
    }

    /// Parses `a <= x <= b`, either half of it, `x = a` and `x free`. A bound replaces a default; a constraint narrows it.
    fn parse_bounds(&mut self, mut tokens: &[&'a str], replaces: bool) -> ParseResult<()> {
        let is_relation = |token: &str| token.starts_with(['<', '>', '=']);
        while let Some(&position) = tokens.first() {
            tokens = skip_label(tokens);
            // Each limit is a relation, a value and whether the value is on the left.
            let (mut limits, (mut factor, _)) = (Vec::new(), parse_coefficient(&mut tokens)?);
            if let [relation, rest @ ..] = tokens
                && is_relation(relation)
            {
                (limits, factor, tokens) = (vec![(*relation, factor, true)], 1.0, rest);
            }
            let name = tokens.split_off_first().copied().unwrap_or("");
            let mut is_complete = !limits.is_empty();
            match tokens {
                [word, rest @ ..] if word.eq_ignore_ascii_case("free") => {
                    (limits, is_complete, tokens) = (vec![(">", f64::NEG_INFINITY, false)], true, rest);
                }
                [relation, rest @ ..] if is_relation(relation) => {
                    tokens = rest;
                    let value;
                    (value, is_complete) = parse_coefficient(&mut tokens)?;
                    limits.push((relation, value, false));
                }
                _ => {}
            }
            if !is_complete || factor != 1.0 || !is_name(name) {
                bail!(
                    position,
                    "only bounds on single variables are supported; add other constraints to the objective as penalties"
                );
            }
            let index = self.intern(name)?;
            let variable = &mut self.variables[index];
            for (relation, value, is_left) in limits {
                let (less, greater) = (relation.contains('<'), relation.contains('>'));
                if !(if is_left { greater } else { less }) {
                    variable.lower = if replaces && variable.lower == 0.0 { value } else { variable.lower.max(value) };
                }
                if !(if is_left { less } else { greater }) {
                    variable.upper = variable.upper.min(value);
                }
            }
        }
        Ok(())
    }

    /// Pins the binary variables that bounds fix, and substitutes other fixed variables, in which writers put constants.
    fn finish(self) -> ParseResult<ParsedGraph> {
        let (mut names, mut pins, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (&name, &Variable { is_integer, lower, upper }) in &self.variables {
            let index = names.len() as u32;
            match (lower.ceil(), upper.floor()) {
                (0.0, 1.0) if is_integer => {}
                (0.0, 0.0) | (1.0, 1.0) if is_integer => pins.push((index, if lower > 0.0 { 1 } else { -1 })),
                _ if lower == upper && lower.is_finite() => {
                    values.push((None, lower));
                    continue;
                }
                _ => bail!(name, "the variable {} is not binary; list it under `Binary`", quote(name)),
            }
            names.push(name);
            values.push((Some(index), 1.0));
        }
        let (mut pairs, mut offset) = (Pairs::default(), 0.0);
        for (variables, coefficient) in self.terms {
            let [(u, a), (v, b)] = variables.map(|variable| variable.map_or((None, 1.0), |index| values[index]));
            // For a bit, x * x is x.
            match (u.or(v), v.or(u)) {
                (Some(u), Some(v)) => pairs.push(u, v, Some(coefficient * a * b)),
                _ => offset += coefficient * a * b,
            }
        }
        let (labels, indices) = order_labels(&names)?;
        let mut pins: Vec<_> = pins.into_iter().map(|(index, spin)| (indices[index as usize], spin)).collect();
        pins.sort_unstable();
        Ok(ParsedGraph { offset, pins, ..ParsedGraph::with_label_order((labels, indices), vec![pairs]) })
    }
}
