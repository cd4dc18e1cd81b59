//! Declares a stored schema together with its conversions.
//!
//! The conversions name every field of the live struct, so a change to that struct fails to compile until each
//! version's schema has been adapted. It cannot change a stored format unnoticed.

use std::ops::Range;

use heatbath_graph_io::memory::advise_huge_pages;
use serde_bytes::ByteBuf;

use crate::chains::{Lanes, Reference, Word};
use crate::diagnostics::Snapshot;
use crate::key::Key;
use crate::options::Dynamics;
use crate::run::Ending;

/// Converts a stored value to the live type.
pub trait Load<Live> {
    fn load(self) -> Live;
}

/// Converts a live value to the stored type.
pub trait Store<Live> {
    fn store(live: &Live) -> Self;
}

/// Declares `Stored => Live { field: Type, stored_name => live_name: Type; field_that_is_not_stored }` for structs, and
/// the same with variants for enums. `read` generates [`Load`] alone, and `read_write` also [`Store`].
macro_rules! schema {
    ($mode:ident $($kind:ident $stored:ident => $live:path { $($body:tt)* })*) => {
        $(schema!(@load $kind $stored $live { $($body)* }); schema!(@store $mode $kind $stored $live { $($body)* });)*
    };
    (@load struct $stored:ident $live:path { $($field:ident $(=> $name:ident)?: $type:ty),* $(; $skipped:ident)* }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $stored { $($field: $type),* }

        impl Load<$live> for $stored {
            fn load(self) -> $live {
                $(let $field = self.$field.load();)*
                $live { $($($name:)? $field,)* $($skipped: Default::default(),)* }
            }
        }
    };
    (@load enum $stored:ident $live:path { $($variant:ident $({ $field:ident $(=> $name:ident)?: $type:ty })?),* }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[allow(clippy::large_enum_variant, reason = "one value exists for the length of a conversion")]
        pub enum $stored { $($variant $({ $field: $type })?),* }

        impl Load<$live> for $stored {
            fn load(self) -> $live {
                type Live = $live;
                match self {
                    $(Self::$variant $({ $field })? => {
                        $(let $field = $field.load();)?
                        Live::$variant $({ $($name:)? $field })?
                    })*
                }
            }
        }
    };
    (@store read $($ignored:tt)*) => {};
    (@store read_write struct $stored:ident $live:path { $($field:ident: $type:ty),* $(; $skipped:ident)* }) => {
        impl Store<$live> for $stored {
            fn store(live: &$live) -> Self {
                let $live { $($field,)* $($skipped: _,)* } = live;
                Self { $($field: Store::store($field)),* }
            }
        }
    };
    (@store read_write enum $stored:ident $live:path { $($variant:ident $({ $field:ident: $type:ty })?),* }) => {
        impl Store<$live> for $stored {
            fn store(live: &$live) -> Self {
                type Live = $live;
                match live { $(Live::$variant $({ $field })? => Self::$variant $({ $field: Store::store($field) })?),* }
            }
        }
    };
}
pub(super) use schema;

/// Implements both conversions for a pair of types.
macro_rules! convert {
    ($($stored:ty => $live:ty: $load:expr, $store:expr;)*) => {$(
        impl Load<$live> for $stored {
            fn load(self) -> $live {
                ($load as fn($stored) -> $live)(self)
            }
        }

        impl Store<$live> for $stored {
            fn store(live: &$live) -> Self {
                ($store as fn(&$live) -> $stored)(live)
            }
        }
    )*};
    ($($type:ty),*) => { convert! { $($type => $type: |stored| stored, Clone::clone;)* } };
}

// `Dynamics` and `Ending` are stored under the names that the options and the JSON output document.
convert!(bool, u32, u64, usize, f64, (u64, f64), String, Range<usize>, serde_json::Value, Dynamics, Ending);
convert! {
    [u64; 2] => Key: Key, |key| key.0;
    [f32; 2] => Reference: |[probability, offset]| Reference { probability, offset }, |live| [live.probability, live.offset];
    Vec<Lanes> => Snapshot: Snapshot, |snapshot| snapshot.0.clone();
    ByteBuf => Vec<Word>: load_words, |words| bytemuck::cast_slice(words).to_vec().into();
}

fn load_words(bytes: ByteBuf) -> Vec<Word> {
    let mut words = advise_huge_pages(Vec::with_capacity(bytes.len() / size_of::<Word>()));
    words.extend(bytes.chunks_exact(size_of::<Word>()).map(bytemuck::pod_read_unaligned::<Word>));
    words
}

impl<Live, Stored: Load<Live>> Load<Option<Live>> for Option<Stored> {
    fn load(self) -> Option<Live> {
        self.map(Stored::load)
    }
}

impl<Live, Stored: Store<Live>> Store<Option<Live>> for Option<Stored> {
    fn store(live: &Option<Live>) -> Self {
        live.as_ref().map(Stored::store)
    }
}

impl<Live, Stored: Load<Live>> Load<Vec<Live>> for Vec<Stored> {
    fn load(self) -> Vec<Live> {
        self.into_iter().map(Stored::load).collect()
    }
}

impl<Live, Stored: Store<Live>> Store<Vec<Live>> for Vec<Stored> {
    fn store(live: &Vec<Live>) -> Self {
        live.iter().map(Stored::store).collect()
    }
}

impl<Live, Stored: Load<Live>, const N: usize> Load<[Live; N]> for [Stored; N] {
    fn load(self) -> [Live; N] {
        self.map(Stored::load)
    }
}

impl<Live, Stored: Store<Live>, const N: usize> Store<[Live; N]> for [Stored; N] {
    fn store(live: &[Live; N]) -> Self {
        live.each_ref().map(Stored::store)
    }
}
