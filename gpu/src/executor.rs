//! The engine's back-end interface on a GPU.

use std::sync::{Arc, OnceLock};

use cubecl::Runtime;
use heatbath_engine::backend::{
    Backend, Batch, BatchDemand, BatchLimits, Executor, Features, Items, ObservationRequest, Observer, SweepSpec,
};
use heatbath_engine::chains::{Start, Sweeper};
use heatbath_engine::{Key, Model, Result};
use parking_lot::{Mutex, MutexGuard};
use rayon::prelude::*;

use crate::device::GpuDevice;
use crate::launch;
use crate::limits::DeviceLimits;
use crate::queue::Queue;
use crate::spins::{RowLayout, Spins};
use crate::tables::{Measurement, Terms, Updates};
use crate::tally::{ItemTerms, Tallies};

/// The number of sweeps between two comparisons of bounding chains. Each costs about one sweep and a synchronisation.
const COALESCENCE_INTERVAL: u64 = 8;

/// A device that stays open until the process ends.
pub struct Gpu<R: Runtime> {
    device: GpuDevice<R>,
    limits: DeviceLimits,
    /// Serialises the runs of one process, such as the points of a scan, so that their memory does not add up.
    mutex: Mutex<()>,
}

impl<R: Runtime> Gpu<R> {
    pub fn open(device: &R::Device, device_name: String, max_degree: usize) -> Box<dyn Backend + Send> {
        let device = GpuDevice::<R>::new(device);
        let limits = DeviceLimits { device_name, max_degree, max_buffer_bytes: device.max_buffer_bytes() };
        Box::new(GpuBackend(Box::leak(Box::new(Self { device, limits, mutex: Mutex::new(()) }))))
    }
}

struct GpuBackend<R: Runtime>(&'static Gpu<R>);

impl<R: Runtime> Backend for GpuBackend<R> {
    fn features(&self) -> Features {
        Features::default()
    }

    fn gpu_name(&self) -> Option<&str> {
        Some(&self.0.limits.device_name)
    }

    fn load_model(&self, sweeper: Arc<Sweeper>) -> Result<Arc<dyn Executor>> {
        self.0.limits.validate_model(sweeper.model())?;
        Ok(Arc::new(GpuExecutor { gpu: self.0, sweeper, tables: OnceLock::new(), item_terms: Mutex::default() }))
    }
}

struct GpuExecutor<R: Runtime> {
    gpu: &'static Gpu<R>,
    sweeper: Arc<Sweeper>,
    /// Built on first use, under the device lock, so that a run that waits for the device holds none of its memory.
    tables: OnceLock<(Updates, Measurement)>,
    /// For vertices and for edges, once they have been counted.
    item_terms: Mutex<[Option<ItemTerms>; 2]>,
}

/// The [`Batch::device_state`].
struct DeviceState<R: Runtime> {
    spins: Spins,
    queue: Queue<R>,
    tallies: Option<Tallies>,
    /// The terms that compare bounding chains, once they have been compared.
    difference_terms: Option<Terms>,
}

impl<R: Runtime> GpuExecutor<R> {
    fn get_tables(&self) -> Result<&(Updates, Measurement)> {
        if let Some(tables) = self.tables.get() {
            return Ok(tables);
        }
        let (_span, device, tables) =
            (tracing::info_span!("gpu tables").entered(), &self.gpu.device, self.sweeper.tables());
        let (updates, measurement) = rayon::join(|| Updates::new(device, tables), || Measurement::new(device, tables));
        let tables = (updates?, measurement?);
        Ok(self.tables.get_or_init(|| tables))
    }

    fn create_state(&self, spins: Spins) -> Box<DeviceState<R>> {
        Box::new(DeviceState { spins, queue: Queue::new(&self.gpu.device), tallies: None, difference_terms: None })
    }

    /// Runs `operation` on the batch's device state, after uploading the spins if there is none.
    fn with_state(
        &self,
        batch: &mut Batch,
        operation: impl FnOnce(&mut DeviceState<R>, &mut Batch) -> Result<()>,
    ) -> Result<()> {
        let mut state = match batch.device_state.take() {
            Some(state) => state.downcast().expect("a batch stays on one back end"),
            None => self.create_state(Spins::upload(&self.gpu.device, self.get_layout(batch), batch)?),
        };
        state.spins.side_count = 1 + u32::from(batch.is_bounding);
        operation(&mut state, batch)?;
        batch.device_state = Some(state);
        Ok(())
    }

    fn get_layout(&self, batch: &Batch) -> RowLayout {
        RowLayout::new(batch, self.sweeper.model().vertex_count())
    }

    fn get_item_terms(&self, items: Items) -> Result<ItemTerms> {
        Ok(match &mut self.item_terms.lock()[items as usize] {
            Some(terms) => terms.clone(),
            slot => slot.insert(ItemTerms::new(&self.gpu.device, &self.sweeper, items)?).clone(),
        })
    }
}

impl<R: Runtime> Executor for GpuExecutor<R> {
    fn sweeper(&self) -> &Arc<Sweeper> {
        &self.sweeper
    }

    fn with_model(&self, model: &Model) -> Result<Arc<dyn Executor>> {
        GpuBackend(self.gpu).load_model(Arc::new(self.sweeper.with_model(model)?))
    }

    fn get_batch_limits(&self, demand: &BatchDemand) -> Result<BatchLimits> {
        self.gpu.limits.get_batch_limits(&self.sweeper, demand)
    }

    fn is_batched(&self) -> bool {
        true
    }

    fn derive_key(&self, root: Key, purpose: &str, _first_block: usize) -> Key {
        // The kernels put the block's index into the generator's counter.
        root.named(&format!("gpu {purpose}"))
    }

    fn lock_device(&self) -> Option<MutexGuard<'_, ()>> {
        let guard = self.gpu.mutex.lock();
        self.gpu.device.faults.clear();
        Some(guard)
    }

    fn sweep(&self, batch: &mut Batch, spec: SweepSpec, key: Key) -> Result<()> {
        assert_eq!(spec, SweepSpec::HEAT_BATH, "the GPU has no random scan and no Metropolis rule");
        self.with_state(batch, |DeviceState { spins, queue, .. }, _| {
            queue.reserve_sweep(spins)?;
            launch::sweep(&self.gpu.device, &self.get_tables()?.0, spins, key);
            Ok(())
        })
    }

    fn reset_bounds(&self, batch: &mut Batch, chain_counts: &[usize]) -> Result<()> {
        // The old spins are freed first. The host's blocks are only storage for later downloads.
        (batch.device_state, batch.is_bounding) = (None, true);
        if !batch.blocks.iter().map(|block| block.chain_count()).eq(chain_counts.iter().copied()) {
            let allocate = |&chain_count| self.sweeper.start(chain_count, Start::Minus, Key::new(0));
            batch.blocks = chain_counts.par_iter().map(allocate).collect();
        }
        batch.device_state = Some(self.create_state(Spins::create_bounds(&self.gpu.device, self.get_layout(batch))?));
        Ok(())
    }

    fn flag_coalesced(&self, batch: &mut Batch, remaining_sweeps: u64, flags: &mut [bool]) -> Result<()> {
        if !remaining_sweeps.is_multiple_of(COALESCENCE_INTERVAL) {
            return Ok(());
        }
        self.with_state(batch, |DeviceState { spins, difference_terms, .. }, batch| {
            let (device, layout) = (&self.gpu.device, spins.layout);
            let terms = match difference_terms {
                Some(terms) => terms,
                slot => slot.insert(Terms::list_differences(device, layout.position_count as u32)?),
            };
            let sums = device.allocate(layout.sum_words(1), 0)?;
            launch::add_terms(device, terms, spins, &sums, 0);
            let sums = device.download(&sums, sums.word_count())?.wait()?;
            let difference_counts: &[u32] = bytemuck::cast_slice(&sums);
            for (index, (flag, block)) in flags.iter_mut().zip(&batch.blocks).enumerate() {
                *flag =
                    (0..block.chain_count()).all(|chain| difference_counts[layout.locate_entry(0, index, chain)] == 0);
            }
            Ok(())
        })
    }

    fn observe(
        &self,
        batch: &mut Batch,
        time: u64,
        request: ObservationRequest,
        observers: &mut [&mut dyn Observer],
    ) -> Result<()> {
        self.with_state(batch, |DeviceState { spins, queue, tallies, .. }, Batch { blocks, .. }| {
            let device = &self.gpu.device;
            if !request.counts.is_empty() {
                let mut counts = match tallies.take() {
                    Some(counts) => counts,
                    None => {
                        let terms = request.counts.iter().map(|&items| self.get_item_terms(items));
                        Tallies::new(device, terms.collect::<Result<_>>()?, spins.layout, blocks)?
                    }
                };
                counts.add(device, spins);
                if counts.measurement_count < observers[0].max_counted_measurements() {
                    *tallies = Some(counts);
                } else {
                    counts.deliver(device, blocks, observers)?;
                }
            }
            queue.observe(&self.sweeper, &self.get_tables()?.1, spins, time, request)?;
            queue.deliver(&self.sweeper, &self.get_tables()?.1, spins.layout, blocks, observers);
            Ok(())
        })
    }

    fn flush(&self, batch: &mut Batch, observers: &mut [&mut dyn Observer]) -> Result<()> {
        if batch.device_state.is_none() {
            return Ok(());
        }
        self.with_state(batch, |DeviceState { spins, queue, tallies, .. }, Batch { blocks, .. }| {
            queue.synchronize(spins)?;
            queue.deliver(&self.sweeper, &self.get_tables()?.1, spins.layout, blocks, observers);
            tallies.take().map_or(Ok(()), |counts| counts.deliver(&self.gpu.device, blocks, observers))
        })
    }

    fn download(&self, batch: &mut Batch) -> Result<()> {
        if batch.device_state.is_some() {
            self.with_state(batch, |state, batch| state.spins.download(&self.gpu.device, &self.sweeper, batch))?;
            batch.device_state = None;
        }
        Ok(())
    }
}
