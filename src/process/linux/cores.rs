//! Selects CPU cores for workers, and computes the default worker count.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use itertools::Itertools;
use rustix::thread::CpuSet;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// The hardware threads that the arena may use.
pub struct CpuCores {
    pub usable: Vec<usize>,
    /// One hardware thread per physical core, because sibling threads compete for execution units.
    physical: Vec<usize>,
}

/// The core assigned to each worker. Until this value is dropped, other arena processes prefer
/// other cores.
pub struct CoreReservation {
    pub cores: Vec<usize>,
    /// Sockets bound to abstract addresses, which the kernel releases however the process exits.
    _lock_sockets: Vec<UnixDatagram>,
}

impl CpuCores {
    pub fn detect() -> io::Result<Self> {
        let cpu_set = rustix::thread::sched_getaffinity(None)?;
        let usable: Vec<usize> = (0..CpuSet::MAX_CPU)
            .filter(|&core| cpu_set.is_set(core))
            .collect();
        let physical = usable
            .iter()
            .copied()
            .unique_by(read_thread_siblings)
            .collect();
        Ok(Self { usable, physical })
    }

    /// Returns the number of workers that fit the physical cores and the available memory, at least
    /// 1.
    pub fn compute_default_worker_count(&self, bytes_per_worker: u64) -> usize {
        let core_count = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(self.physical.len());
        match read_available_memory() {
            Some(available_bytes) => core_count
                .min((available_bytes / bytes_per_worker) as usize)
                .max(1),
            None => core_count,
        }
    }

    pub fn reserve_cores(&self, worker_count: usize) -> CoreReservation {
        // The scheduler put this process on a core with spare capacity, so the search starts at
        // that core.
        let mut ordered_cores = self.usable.clone();
        let current_core = rustix::thread::sched_getcpu();
        let start_index = ordered_cores
            .iter()
            .position(|&core| core == current_core)
            .unwrap_or(0);
        ordered_cores.rotate_left(start_index);
        // All arena processes identify a physical core by the same hardware thread, so their
        // reservations conflict.
        ordered_cores.sort_by_key(|core| !self.physical.contains(core));
        let try_reserve = |&core: &usize| {
            let address = SocketAddr::from_abstract_name(format!("bot-arena-core-{core}")).ok()?;
            Some((core, UnixDatagram::bind_addr(&address).ok()?))
        };
        let (reserved_cores, lock_sockets): (Vec<usize>, _) = ordered_cores
            .iter()
            .filter_map(try_reserve)
            .take(worker_count)
            .unzip();
        ordered_cores.sort_by_key(|core| !reserved_cores.contains(core));
        CoreReservation {
            cores: ordered_cores
                .into_iter()
                .cycle()
                .take(worker_count)
                .collect(),
            _lock_sockets: lock_sockets,
        }
    }
}

fn read_thread_siblings(core: &usize) -> String {
    let path = format!("/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list");
    std::fs::read_to_string(path).unwrap_or_else(|_| core.to_string())
}

/// Returns the available memory in bytes, capped at this process's cgroup limit.
fn read_available_memory() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let own_pid = sysinfo::Pid::from_u32(std::process::id());
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own_pid]),
        false,
        ProcessRefreshKind::nothing(),
    );
    let quota = system
        .process(own_pid)
        .and_then(|process| process.cgroup_limits())
        .map_or(u64::MAX, |quota| quota.total_memory);
    Some(system.available_memory().min(quota))
}

/// Pins the calling thread to `cores`. Threads and processes that it starts later inherit the
/// affinity.
pub fn set_thread_affinity(cores: &[usize]) -> io::Result<()> {
    let mut cpu_set = CpuSet::new();
    cores.iter().for_each(|&core| cpu_set.set(core));
    Ok(rustix::thread::sched_setaffinity(None, &cpu_set)?)
}
