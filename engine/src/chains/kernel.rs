//! The tables and working memory of all kernels, and the call to the selected one.

use std::sync::OnceLock;

use super::chunks::Chunks;
use super::counted::{self, Thresholds};
use super::level::Simd;
use super::logistic::{self, Columns, Quantised};
use super::metropolis::{Metropolis, UpdateRule};
use super::noise::Noise;
use super::pass::Pass;
use super::select::{Kernel, prefers_columns, select_counted_variant};
use super::serial::{self, Matrix, Rows};
use super::tables::{Shape, Tables};

/// The kernels' working memory.
pub struct Scratch {
    pub counted: counted::Scratch,
    logistic: logistic::Scratch,
    pub bits: serial::Bits,
}

impl Scratch {
    pub const EMPTY: Self =
        Self { counted: counted::Scratch::EMPTY, logistic: logistic::Scratch::EMPTY, bits: serial::Bits::EMPTY };
}

/// Each kernel's own tables for one model.
#[derive(Default)]
pub struct KernelTables {
    metropolis: OnceLock<Metropolis>,
    /// By [`UpdateRule`].
    thresholds: [OnceLock<Thresholds>; 2],
    pub quantised: OnceLock<Quantised>,
    rows: OnceLock<Rows>,
    /// `None` where the rows are faster.
    columns: OnceLock<Option<Columns>>,
    matrix: OnceLock<Matrix>,
}

impl KernelTables {
    /// The parameters of `rule`, unless it is the heat bath.
    pub fn get_metropolis(&self, rule: UpdateRule, tables: &Tables) -> Option<Metropolis> {
        (rule == UpdateRule::Metropolis).then(|| *self.metropolis.get_or_init(|| Metropolis::new(tables)))
    }

    /// The prepared thresholds for the rule of `pass`.
    #[inline(always)]
    pub fn get_thresholds(&self, pass: &Pass) -> &Thresholds {
        get_prepared(&self.thresholds[usize::from(pass.metropolis.is_some())])
    }

    /// Builds the tables of `kernel` for `rule`, unless they exist.
    pub fn prepare(&self, kernel: Kernel, rule: UpdateRule, tables: &Tables, shape: &Shape) {
        match kernel {
            Kernel::Counted => build_once(&self.thresholds[rule as usize], || {
                Thresholds::new(tables, shape.max_degree, self.get_metropolis(rule, tables))
            }),
            Kernel::Logistic | Kernel::Narrow => build_once(&self.quantised, || Quantised::new(tables)),
            Kernel::Sparse => build_once(&self.rows, || Rows::new(tables)),
            Kernel::Dense => build_once(&self.matrix, || Matrix::new(tables, shape)),
        }
    }

    /// Builds the tables of [`logistic::update_columns`] if it is faster than the rows, and returns whether it is.
    pub fn prepare_columns(&self, tables: &Tables, chunks: &Chunks) -> bool {
        build_once(&self.columns, || prefers_columns(chunks).then(|| Columns::new(tables, chunks)));
        self.get_columns().is_some()
    }

    pub fn get_columns(&self) -> Option<&Columns> {
        self.columns.get()?.as_ref()
    }

    /// Updates `sites` with a prepared `kernel`, in the state or in both bounding chains. `SIGNED` must equal
    /// [`Pass::is_signed`].
    pub fn update_sites<S: Simd, const SIGNED: bool>(
        &self,
        simd: S,
        kernel: Kernel,
        passes: &[Pass],
        sites: &[u32],
        noise: &mut Noise<S>,
        Scratch { counted, logistic, bits }: &mut Scratch,
    ) {
        match kernel {
            Kernel::Counted => for_each_side(passes, noise, |pass, noise| {
                let (thresholds, mut sites) = (self.get_thresholds(pass), sites);
                while let Some(&first) = sites.first() {
                    let update = select_counted_variant::<S, SIGNED>(thresholds, pass.ends(first as usize).len());
                    sites = &sites[update(simd, pass, thresholds, sites, noise, counted)..];
                }
            }),
            Kernel::Logistic => for_each_side(passes, noise, |pass, noise| {
                logistic::update_wide::<S, SIGNED>(simd, pass, get_prepared(&self.quantised), sites, noise);
            }),
            Kernel::Narrow => for_each_side(passes, noise, |pass, noise| {
                logistic::update_narrow::<S, SIGNED>(simd, pass, get_prepared(&self.quantised), sites, noise, logistic);
            }),
            Kernel::Sparse => serial::update_sparse(simd, passes, get_prepared(&self.rows), sites, noise),
            Kernel::Dense => serial::update_dense(simd, passes, get_prepared(&self.matrix), sites, noise, bits),
        }
    }
}

/// Not `get_or_init`: a thread that waits for rayon inside it could steal a task that calls it again, and deadlock.
fn build_once<T>(cell: &OnceLock<T>, build: impl FnOnce() -> T) {
    if cell.get().is_none() {
        _ = cell.set(build());
    }
}

fn get_prepared<T>(cell: &OnceLock<T>) -> &T {
    cell.get().expect("the kernel was prepared")
}

/// Applies `update` to the state, or to both bounding chains with the same noise.
pub fn for_each_side<S: Simd>(passes: &[Pass], noise: &mut Noise<S>, mut update: impl FnMut(&Pass, &mut Noise<S>)) {
    if let Some(lower) = passes.get(1) {
        update(lower, &mut noise.clone());
    }
    update(&passes[0], noise);
}
