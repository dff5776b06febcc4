// SPDX-License-Identifier: GPL-2.0

//! A work item that can be cancelled, and delayed by less than a jiffy.

use kernel::{
    container_of,
    sync::LockClassKey,
    types::Opaque,
    workqueue::Queue, //
};

use crate::{
    bindings,
    callback::{
        Attached,
        Slot,
        Source, //
    },
    prelude::*,
    timer::Timer, //
};

/// Creates a [`Work`] on the given queue, with the given name and a lock class of its own.
#[macro_export]
macro_rules! new_work {
    ($queue:expr, $name:literal) => {
        $crate::work::Work::new(
            $queue,
            ::kernel::c_str!($name),
            ::kernel::static_lock_class!(),
        )
    };
}

/// # Invariants
///
/// `work` is initialised, with `Item::run` as its function.
#[pin_data(PinnedDrop)]
struct Item {
    #[pin]
    work: Opaque<bindings::work_struct>,
    queue: &'static Queue,
    target: Slot,
}

// SAFETY: A work item may be queued and cancelled from any thread.
unsafe impl Send for Item {}
// SAFETY: The workqueue functions do their own locking.
unsafe impl Sync for Item {}

impl Item {
    fn queue(&self) {
        // CAST: `Queue` is a transparent wrapper of `Opaque<bindings::workqueue_struct>`.
        let queue = core::ptr::from_ref(self.queue).cast_mut().cast();
        let any_cpu = bindings::wq_misc_consts_WORK_CPU_UNBOUND as c_int;
        // SAFETY: The queue is static, the item is initialised, and `drop` cancels it.
        unsafe { bindings::queue_work_on(any_cpu, queue, self.work.get()) };
    }

    /// # Safety
    ///
    /// Only a workqueue may call this, for the `work` of a live `Item`.
    unsafe extern "C" fn run(work: *mut bindings::work_struct) {
        // SAFETY: By the caller's guarantee. `quiesce` cancels the item, which waits for this.
        unsafe {
            let this = container_of!(Opaque::cast_from(work), Self, work);
            (*this).target.call();
        }
    }
}

impl Source for Item {
    fn slot(&self) -> &Slot {
        &self.target
    }

    fn quiesce(&self) {
        // SAFETY: The item is initialised.
        unsafe { bindings::cancel_work_sync(self.work.get()) };
    }
}

#[pinned_drop]
impl PinnedDrop for Item {
    fn drop(self: Pin<&mut Self>) {
        self.quiesce();
    }
}

/// Calls a closure in process context, or in a softirq if its queue is of that kind, and never on
/// two CPUs at once. Dropping it may sleep.
pub struct Work {
    _queue_on_expiry: Attached,
    timer: Arc<Timer>,
    item: Arc<Item>,
}

impl Work {
    /// Creates an idle work item. [`new_work!`] supplies the lock class.
    pub fn new(
        queue: &'static Queue,
        name: &'static CStr,
        key: Pin<&'static LockClassKey>,
    ) -> Result<Arc<Self>> {
        let init = pin_init!(Item {
            // SAFETY: `work` points to pinned memory for a work item; `name` and `key` are static.
            work <- Opaque::ffi_init(|work| unsafe {
                let name = name.as_char_ptr();
                bindings::init_work_with_key(work, Some(Item::run), false, name, key.as_ptr());
            }),
            queue,
            target: Slot::new(),
        });
        let item = Arc::pin_init(init, GFP_KERNEL)?;
        let timer = Timer::new()?;
        let delayed = item.clone();
        let work = Self {
            _queue_on_expiry: timer.attach(move || delayed.queue())?,
            timer,
            item,
        };
        Ok(Arc::new(work, GFP_KERNEL)?)
    }

    /// Makes each run call `closure`, and runs it once to make up for earlier kicks.
    pub fn attach(&self, closure: impl Fn() + Send + Sync + 'static) -> Result<Attached> {
        let attached = Attached::new(self.item.clone(), closure)?;
        self.kick();
        Ok(attached)
    }

    /// Makes the closure run soon, and again if it is running now. Never sleeps.
    pub fn kick(&self) {
        self.item.queue();
    }

    /// Kicks after `delay`, in place of any pending delay. Never sleeps.
    pub fn kick_after(&self, delay: Delta) {
        self.timer.start(delay);
    }
}
