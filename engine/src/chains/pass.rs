//! A kernel's arguments: the state that it updates, and access to a vertex's neighbours.

use std::ops::Range;

use bytemuck::Pod;
use fearless_simd::{prelude::*, u8x64, u64x8};

use super::block::{WORD_BYTES, Word};
use super::level::Simd;
use super::metropolis::Metropolis;
use super::packed_spins::PackedSpins;
use super::probability::is_plus;
use super::raw::{CACHE_BYTES, Spins, load_scalar, prefetch};
use super::tables::{Tables, Values};

/// The distance, in edge ends, at which a neighbour's word is prefetched.
const PREFETCH_DISTANCE: usize = 128;
/// The distance, in positions, at which a word is prefetched for writing.
const WRITE_PREFETCH_DISTANCE: usize = 40;

/// The update of one state. It holds the slices of the layout and the signs directly, so that a kernel's copy of it
/// stays in registers or on the stack.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub tables: &'a Tables,
    /// The state that is updated.
    pub state: Spins<'a>,
    /// The rule, unless it is the heat bath.
    pub metropolis: Option<Metropolis>,
    /// The lanes that may change.
    pub mask: Option<&'a [Word]>,
    /// A smaller copy of the state, which is up to date for every neighbour.
    pub packed: Option<&'a PackedSpins>,
    /// The lanes of each position that hold chains.
    pub chains: usize,
    /// Whether the sites are consecutive positions of one colour class, and not drawn at random.
    pub in_order: bool,
    /// The bytes of state at each position.
    bytes: usize,
    offsets: &'a [usize],
    /// Every edge end, as if one vertex had them all.
    all: Neighbours<'a, true>,
    /// The positions to prefetch, by the edge end that is being read; empty if they are in the cache anyway.
    ahead: &'a [u32],
}

/// The neighbours of one vertex. `SIGNED` says that its edges may differ in sign.
#[derive(Clone, Copy)]
pub struct Neighbours<'a, const SIGNED: bool> {
    positions: &'a [u32],
    signs: &'a [i8],
    /// The sign of every edge, if not `SIGNED`.
    sign: i8,
    /// The states read across positive and negative edges. If not `SIGNED`, the first is read across all.
    states: [Spins<'a>; 2],
    bytes: usize,
}

impl<'a> Pass<'a> {
    /// An update of `state` that reads `opposite` across negative edges; they differ only for bounding chains. With
    /// `in_order` the sites are consecutive positions.
    pub fn new<S: Simd>(
        tables: &'a Tables,
        [state, opposite]: [Spins<'a>; 2],
        mask: Option<&'a [Word]>,
        (bytes, chains): (usize, usize),
        in_order: bool,
    ) -> Self {
        let (offsets, positions) = (tables.layout.offsets(), tables.layout.neighbours());
        let needed = (offsets.len() - 1) * bytes;
        assert!(state.len() >= needed && opposite.len() >= needed, "the block belongs to another model");
        let (signs, sign) = match &tables.signs {
            Values::Same(sign) => (&[][..], *sign),
            Values::Each(signs) => (&signs[..], 0),
        };
        let states = [if sign == 0 { state } else { opposite }, opposite];
        // Cores without AVX-512 tend to have a smaller second-level cache.
        let cache_bytes = if S::IS_AVX512 { CACHE_BYTES } else { CACHE_BYTES / 2 };
        let ahead = positions.get(PREFETCH_DISTANCE..).filter(|_| in_order && needed > cache_bytes).unwrap_or_default();
        Self {
            tables,
            state,
            metropolis: None,
            mask,
            packed: None,
            chains,
            in_order,
            bytes,
            offsets,
            all: Neighbours { positions, signs, sign, states, bytes },
            ahead,
        }
    }

    /// The bytes of state at each position.
    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// This pass, with its width as a constant that the compiler can use.
    #[inline(always)]
    pub fn with_bytes(&self, bytes: usize) -> Self {
        assert_eq!(self.bytes, bytes);
        Self { bytes, all: Neighbours { bytes, ..self.all }, ..*self }
    }

    /// Whether it has one chain, no bounds and no mask.
    #[inline(always)]
    pub fn is_one_chain(&self) -> bool {
        self.chains == 1 && !self.is_bounding() && self.mask.is_none()
    }

    /// This pass, with all that follows from [`Self::is_one_chain`] as constants.
    #[inline(always)]
    pub fn specialise_for_one_chain(&self) -> Self {
        assert!(self.is_one_chain());
        let pass = self.with_bytes(1);
        Self { chains: 1, mask: None, all: Neighbours { states: [self.state; 2], ..pass.all }, ..pass }
    }

    /// Whether another state is read across negative edges.
    pub fn is_bounding(&self) -> bool {
        self.state.address() != self.all.states[1].address()
    }

    pub fn is_signed(&self) -> bool {
        !self.all.signs.is_empty()
    }

    /// The edge ends of the vertex at `position`.
    #[inline(always)]
    pub fn ends(&self, position: usize) -> Range<usize> {
        let bounds = &self.offsets[position..position + 2];
        bounds[0]..bounds[1]
    }

    /// The neighbours at `degree` edge ends from `first` on. Their signs are valid only if `SIGNED` equals
    /// [`Self::is_signed`].
    #[inline(always)]
    pub fn neighbours<const SIGNED: bool>(&self, first: usize, degree: usize) -> Neighbours<'a, SIGNED> {
        let Neighbours { positions, signs, sign, states, bytes } = self.all;
        let signs = if SIGNED { &signs[first..][..degree] } else { &[] };
        Neighbours { positions: &positions[first..][..degree], signs, sign, states, bytes }
    }

    /// The neighbours of `count` consecutive vertices of `degree`, from the edge end `first` on. `degree` is not zero.
    #[inline(always)]
    pub fn list_rows<const SIGNED: bool>(
        &self,
        first: usize,
        degree: usize,
        count: usize,
    ) -> impl Iterator<Item = Neighbours<'a, SIGNED>> {
        let all = self.neighbours::<SIGNED>(first, count * degree);
        all.positions.chunks_exact(degree).enumerate().map(move |(row, positions)| {
            let signs = if SIGNED { &all.signs[row * degree..][..degree] } else { &[] };
            Neighbours { positions, signs, ..all }
        })
    }

    /// The logit at `position` in one lane, in f64.
    #[inline(always)]
    pub fn logit<const SIGNED: bool>(&self, position: usize, lane: usize) -> f64 {
        let ends = self.ends(position);
        let neighbours = self.neighbours::<SIGNED>(ends.start, ends.len());
        self.tables.logit(
            position,
            #[inline(always)]
            |j| neighbours.is_up(j, lane),
        )
    }

    /// The new spin at `position` in one lane, for its heat-bath `logit` and the number that [`is_plus`] takes.
    #[inline(always)]
    pub fn decide_exactly(
        &self,
        (position, lane): (usize, usize),
        logit: f64,
        head: u32,
        bits: u32,
        tail: u64,
    ) -> bool {
        let Some(metropolis) = self.metropolis else { return is_plus(logit, head, bits, tail) };
        let was_plus = self.state.get::<u8>(position * self.bytes + lane / 8) >> (lane % 8) & 1 == 1;
        was_plus != is_plus(metropolis.compute_flip_logit(logit, was_plus), head, bits, tail)
    }

    /// Prefetches the spins of `degree` neighbours that the sweep reads after `position`, whose first edge end is
    /// `first`, and prefetches a later position for writing. Where cores do not share a cache, each store would
    /// otherwise wait for the invalidation of other cores' copies, and two threads would be no faster than one.
    #[inline(always)]
    pub fn prefetch_ahead_of(&self, position: usize, first: usize, degree: usize) {
        if let Some(ahead) = self.ahead.get(first..first + degree) {
            self.state.prefetch_for_write((position + WRITE_PREFETCH_DISTANCE) * self.bytes);
            ahead.iter().for_each(|&position| self.all.states[0].prefetch(position as usize * self.bytes));
        }
    }

    /// In a random scan a site's row and then its neighbours' spins each miss the L1 cache, one after the other.
    /// This prefetches the row of one later site, and the spins of a nearer one whose row is already cached.
    #[inline(always)]
    pub fn prefetch_later_sites(&self, later: &[u32], degree: usize) {
        if let [_, _, near, _, far, ..] = *later {
            prefetch(self.all.positions.as_ptr().wrapping_add(self.offsets[far as usize]));
            let first = self.offsets[near as usize];
            for position in self.all.positions.get(first..first + degree).unwrap_or_default() {
                self.all.states[0].prefetch(load_scalar(position) as usize * self.bytes);
            }
        }
    }

    /// The lanes that may change at `position` of a full-width block.
    #[inline(always)]
    pub fn active_lanes<S: Simd>(&self, simd: S, position: usize) -> u64x8<S> {
        match self.mask {
            Some(mask) => mask[position].load(simd),
            None => u64x8::splat(simd, !0),
        }
    }

    /// The current spins at `position` of a full-width block.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, position: usize) -> u64x8<S> {
        self.state.get::<Word>(position).load(simd)
    }

    /// Stores the active lanes of `spins` at `position` of a full-width block.
    #[inline(always)]
    pub fn store<S: Simd>(&self, simd: S, position: usize, mut spins: u64x8<S>) {
        if let Some(mask) = self.mask {
            let active = mask[position].load(simd);
            spins = (spins & active) | (self.load(simd, position) & !active);
        }
        self.state.set(position, Word::from_vector(spins));
    }

    /// Stores the active lanes of `spins` in one byte of the state.
    #[inline(always)]
    pub fn store_byte(&self, byte: usize, mut spins: u8) {
        if let Some(mask) = self.mask {
            let active: u8 = bytemuck::cast_slice(mask)[byte];
            spins = (spins & active) | (self.state.get::<u8>(byte) & !active);
        }
        self.state.set(byte, spins);
    }
}

impl<const SIGNED: bool> Neighbours<'_, SIGNED> {
    #[inline(always)]
    pub fn positions(&self) -> &[u32] {
        self.positions
    }

    /// −1 if the edge to neighbour `j` is negative, else 0.
    #[inline(always)]
    pub fn sign(&self, j: usize) -> i8 {
        if SIGNED { self.signs[j] } else { self.sign }
    }

    /// Element `index` of neighbour `j`'s spins, with no sign applied.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn spins<T: Pod>(&self, j: usize, index: usize) -> T {
        assert!(index < self.bytes / size_of::<T>());
        // A branch on the sign would be mispredicted half the time.
        let state = std::hint::select_unpredictable(SIGNED && self.sign(j) != 0, self.states[1], self.states[0]);
        // SAFETY: `Pass::new` asserts that both states have `bytes` for every position, and `Layout::validate` that
        // every neighbour is a position. A bounds check on this load would take a fifth of a dense graph's time.
        unsafe { state.read_unchecked(load_scalar(&self.positions[j]) as usize * self.bytes + index * size_of::<T>()) }
    }

    /// The lanes in which neighbour `j` of a full-width block is up.
    #[inline(always)]
    pub fn ups<S: Simd>(&self, simd: S, j: usize) -> u64x8<S> {
        self.spins::<Word>(j, 0).load(simd) ^ u8x64::splat(simd, self.sign(j) as u8).bitcast::<u64x8<S>>()
    }

    /// The input of the counting rule: the lanes in which neighbour `j` is up or, if all edges have one sign, +1.
    #[inline(always)]
    pub fn counted<S: Simd>(&self, simd: S, j: usize) -> u64x8<S> {
        if SIGNED { self.ups(simd, j) } else { self.spins::<Word>(j, 0).load(simd) }
    }

    /// Whether neighbour `j` is up in one lane.
    #[inline(always)]
    pub fn is_up(&self, j: usize, lane: usize) -> bool {
        (self.spins::<u8>(j, lane / 8 % WORD_BYTES) ^ self.sign(j) as u8) >> (lane % 8) & 1 == 1
    }
}
