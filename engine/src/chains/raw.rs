//! The kernels' raw access to memory: spins that are read while others are written, and prefetching.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;

use super::block::Word;

/// The size past which an array is assumed to miss the second-level cache, and is worth prefetching.
pub const CACHE_BYTES: usize = 1 << 20;

/// A block's spins, which one thread may read and write through any number of copies, like a slice of cells.
#[derive(Clone, Copy)]
pub struct Spins<'a> {
    bytes: *mut u8,
    len: usize,
    borrow: PhantomData<&'a [Cell<u8>]>,
}

impl<'a> Spins<'a> {
    pub fn new(words: &'a mut [Word]) -> Self {
        Self { bytes: words.as_mut_ptr().cast(), len: size_of_val(words), borrow: PhantomData }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.len
    }

    /// The address of the block, which identifies it.
    pub fn address(self) -> usize {
        self.bytes.addr()
    }

    /// The `T` that begins at byte `offset`.
    ///
    /// # Safety
    ///
    /// It must end within [`Self::len`] bytes.
    #[inline(always)]
    pub unsafe fn read_unchecked<T: Pod>(self, offset: usize) -> T {
        // SAFETY: the bytes lie inside the borrowed words, and any bytes are a valid `T`.
        unsafe { self.bytes.add(offset).cast::<T>().read_unaligned() }
    }

    /// Element `index`, with the spins seen as an array of `T`.
    #[inline(always)]
    pub fn get<T: Pod>(self, index: usize) -> T {
        assert!(index < self.len / size_of::<T>());
        // SAFETY: the element ends within the words.
        unsafe { self.read_unchecked(index * size_of::<T>()) }
    }

    #[inline(always)]
    pub fn set<T: Pod>(self, index: usize, value: T) {
        assert!(index < self.len / size_of::<T>());
        // SAFETY: the element lies inside the words, which are borrowed mutably.
        unsafe { self.bytes.cast::<T>().add(index).write_unaligned(value) }
    }

    /// Copies the bytes from `offset` on.
    #[inline(always)]
    pub fn read(self, offset: usize, bytes: &mut [u8]) {
        assert!(offset <= self.len && bytes.len() <= self.len - offset);
        // SAFETY: the range lies inside the words, to which no reference such as `bytes` can point during the borrow.
        unsafe { self.bytes.add(offset).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) }
    }

    /// Overwrites the bytes from `offset` on.
    #[inline(always)]
    pub fn write(self, offset: usize, bytes: &[u8]) {
        assert!(offset <= self.len && bytes.len() <= self.len - offset);
        // SAFETY: the range lies inside the words, to which no reference such as `bytes` can point during the borrow.
        unsafe { self.bytes.add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    #[inline(always)]
    pub fn prefetch(self, offset: usize) {
        prefetch(self.bytes.wrapping_add(offset));
    }

    /// Prefetches the cache line at `offset`, which may be past the end, for writing.
    #[inline(always)]
    pub fn prefetch_for_write(self, offset: usize) {
        let _address = self.bytes.wrapping_add(offset).addr();
        // SAFETY: a prefetch never faults and changes no register or memory. An x86-64 that lacks this one skips it.
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("prefetchw [{}]", in(reg) _address, options(nostack, nomem, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("prfm pstl1keep, [{}]", in(reg) _address, options(nostack, nomem, preserves_flags));
        }
    }
}

/// Runs `update` on every item, on the threads of the current rayon pool.
///
/// # Safety
///
/// No byte of `states` that the update of one item writes may be read or written by the update of another.
pub unsafe fn update_in_parallel<'a>(
    states: [Spins<'a>; 2],
    items: Range<usize>,
    update: impl Fn([Spins<'a>; 2], usize) + Sync,
) {
    struct Shared<'a>([Spins<'a>; 2]);
    // SAFETY: the caller guarantees that the threads access different bytes, or only read.
    unsafe impl Sync for Shared<'_> {}

    let (shared, update) = (&Shared(states), &update);
    // One at a time, or a thread that is done early would find nothing left to steal.
    items.into_par_iter().with_max_len(1).for_each(move |item| update(shared.0, item));
}

/// Indices with a known bound, so that an array is checked once for all of them.
#[derive(Default)]
pub struct Indices {
    values: Vec<u32>,
    /// Greater than every value.
    bound: usize,
}

impl Indices {
    pub fn new(mut values: Vec<u32>) -> Self {
        values.shrink_to_fit();
        Self { bound: values.iter().max().map_or(0, |&max| max as usize + 1), values }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The `items` at the indices in `range`.
    #[inline(always)]
    pub fn gather<'a, T>(&'a self, range: Range<usize>, items: &'a [T]) -> Gathered<'a, T> {
        assert!(self.bound <= items.len());
        Gathered { indices: &self.values[range], items }
    }
}

/// The items of an array at indices that lie within it.
#[derive(Clone, Copy)]
pub struct Gathered<'a, T> {
    indices: &'a [u32],
    items: &'a [T],
}

impl<'a, T> Gathered<'a, T> {
    #[inline(always)]
    pub fn get(self, at: usize) -> &'a T {
        // SAFETY: `Indices::gather` has checked that every index is below the number of items.
        unsafe { self.items.get_unchecked(load_scalar(&self.indices[at]) as usize) }
    }

    /// Parts of `len` items, without a shorter last one.
    #[inline(always)]
    pub fn split_exact(self, len: usize) -> impl Iterator<Item = Self> {
        self.indices.chunks_exact(len).map(move |indices| Self { indices, items: self.items })
    }
}

/// Loads a number that the compiler must not merge into a vector with its neighbours: moving each back out costs more
/// than the loads saved, on the execution ports that the kernels need.
#[inline(always)]
pub fn load_scalar<T: Copy>(number: &T) -> T {
    // SAFETY: a reference is valid for reads.
    unsafe { std::ptr::read_volatile(number) }
}

/// Prefetches the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address.addr(), options(nostack, nomem, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = address;
}
