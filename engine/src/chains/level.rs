//! Compiles the kernels for each instruction set, and dispatches to the selected one.

/// Evaluates `$body` with `$simd` bound to the token of `$level`. Unlike `fearless_simd::dispatch!` it compiles only
/// the levels of [`SimdLevel`](crate::compute::SimdLevel), and leaves it to the callee to enable them, which
/// [`vectorized!`] does.
macro_rules! with_simd {
    ($level:expr, $simd:ident => $body:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2($simd) => $body,
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::Neon($simd) => $body,
            _ => {
                let $simd = fearless_simd::Fallback::new();
                $body
            }
        }
    };
}

/// Compiles `$body`, and all that is inlined into it, for the instructions of `$simd`.
macro_rules! vectorized {
    ($simd:expr, $body:expr) => {
        fearless_simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}

/// A SIMD level that the kernels are compiled for.
pub trait Simd: fearless_simd::Simd {
    /// Whether this is the level with no vector instructions.
    const IS_SCALAR: bool = false;
    /// Whether this is the level at which a word is one register.
    const IS_AVX512: bool = false;
    /// The registers that a word takes. A loop with a large state handles one such *part* of a word at a time, or the
    /// state would be spilled to the stack.
    const PARTS: usize = 8 / <Self::u64s as fearless_simd::SimdBase<Self>>::LEN;
}

#[cfg(target_arch = "x86_64")]
impl Simd for fearless_simd::Avx512 {
    const IS_AVX512: bool = true;
}
#[cfg(target_arch = "x86_64")]
impl Simd for fearless_simd::Avx2 {}
#[cfg(target_arch = "aarch64")]
impl Simd for fearless_simd::Neon {}
impl Simd for fearless_simd::Fallback {
    const IS_SCALAR: bool = true;
}

/// Evaluates `$body` inline, except on the scalar level of `$S`. There one vector operation is up to 64 scalar ones,
/// and a kernel with all its steps inlined takes the compiler minutes.
macro_rules! step {
    ($S:ty, $body:expr) => {
        if const { <$S>::IS_SCALAR } { $crate::chains::level::call(|| $body) } else { $body }
    };
}

#[inline(never)]
pub fn call<T>(step: impl FnOnce() -> T) -> T {
    step()
}

/// `range`, with an end that the compiler does not know where registers are few. It schedules an unrolled loop over a
/// generator's outputs with all states first, and spills them.
#[inline(always)]
pub fn prevent_unrolling<S: Simd>(range: std::ops::Range<usize>) -> std::ops::Range<usize> {
    if S::IS_AVX512 { range } else { range.start..std::hint::black_box(range.end).clamp(range.start + 1, range.end) }
}

/// A closure may have an attribute only where it is an argument.
#[inline(always)]
pub fn inlined<F>(closure: F) -> F {
    closure
}

pub(crate) use {step, vectorized, with_simd};
