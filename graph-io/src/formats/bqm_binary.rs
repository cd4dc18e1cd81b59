//! dimod's `BinaryQuadraticModel.to_file()`, versions 1 and 2: a JSON header, the offset, a record for each variable,
//! a record for each edge end, and the labels.

use serde::Deserialize;
use serde_json::Value;

use super::json;
use crate::parsed_graph::{Pairs, ParsedGraph, Sense};
use crate::text::{ParseError, ParseResult, bail};
use crate::{Labels, Vartype, memory};

pub(crate) const SIGNATURE: &[u8] = b"DIMODBQM";

#[derive(Deserialize)]
struct Header {
    /// The numbers of variables and of interactions.
    shape: [u32; 2],
    dtype: BiasType,
    /// The type of a neighbour.
    itype: IndexType,
    /// The type of the start of a neighbourhood.
    ntype: IndexType,
    vartype: Vartype,
    /// The labels in version 1. In version 2, whether a section of labels follows the data.
    variables: Value,
}

/// Each discriminant is the size in bytes.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum BiasType {
    Float32 = 4,
    Float64 = 8,
}

/// Each discriminant is the size in bytes.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum IndexType {
    #[serde(alias = "uint32")]
    Int32 = 4,
    #[serde(alias = "uint64")]
    Int64 = 8,
}

/// The unread bytes. Numbers are little-endian.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, length: usize) -> ParseResult<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(|| ParseError::new("the file is truncated"))
    }

    fn read_integer(&mut self, size: usize) -> ParseResult<u64> {
        Ok(self.take(size)?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn read_bias(&mut self, kind: BiasType) -> ParseResult<f64> {
        let bits = self.read_integer(kind as usize)?;
        Ok(if matches!(kind, BiasType::Float32) { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) })
    }

    /// Reads a 32-bit length, and that many bytes of JSON.
    fn read_json<T: serde::de::DeserializeOwned>(&mut self, schema: &str) -> ParseResult<T> {
        let length = self.read_integer(4)? as usize;
        json::parse(self.take(length)?, schema)
    }
}

pub(crate) fn read(bytes: &[u8]) -> ParseResult<ParsedGraph> {
    memory::require(4 * bytes.len() as u128, "reading the model")?;
    let mut cursor = Cursor(&bytes[SIGNATURE.len()..]);
    if let &[major @ (0 | 3..), minor] = cursor.take(2)? {
        bail!("the file has version {major}.{minor}, and this release reads 1 and 2");
    }
    let Header { shape: [variables, interactions], dtype, itype, ntype, vartype, variables: labels } =
        cursor.read_json("the header of a dimod BQM file")?;
    let (offset, mut pairs, mut starts) = (cursor.read_bias(dtype)?, Pairs::default(), Vec::new());
    for variable in 0..variables {
        starts.push(cursor.read_integer(ntype as usize)?);
        pairs.push(variable, variable, Some(cursor.read_bias(dtype)?));
    }
    starts.push(2 * u64::from(interactions));
    for (u, range) in (0..).zip(starts.windows(2)) {
        for _ in range[0]..range[1] {
            let (v, bias) = (cursor.read_integer(itype as usize)?, cursor.read_bias(dtype)?);
            if v < u64::from(u) {
                pairs.push(u, v as u32, Some(bias));
            }
        }
    }
    if starts[0] != 0 || !starts.is_sorted() || pairs.pairs.len() != variables as usize + interactions as usize {
        bail!("the file is corrupt: its neighbourhoods do not hold {interactions} interactions");
    }
    let labels = match labels {
        Value::Array(labels) => Some(labels),
        Value::Bool(true) if cursor.take(4)? == b"VARS" => Some(cursor.read_json("the labels of a dimod BQM file")?),
        Value::Bool(false) => None,
        _ => bail!("the file is corrupt: its labels are missing"),
    };
    let parsed = match labels {
        None => ParsedGraph::new(Labels::counting(0, variables as usize), vec![pairs]),
        Some(labels) if labels.len() != variables as usize => {
            bail!("{variables} variables have {} labels", labels.len())
        }
        Some(labels) => ParsedGraph::with_label_order(json::order_typed_labels(labels)?, vec![pairs]),
    };
    Ok(ParsedGraph { offset, ..parsed }.with_objective(Sense::Minimize, vartype))
}
