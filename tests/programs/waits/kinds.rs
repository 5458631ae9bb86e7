// kinds KIND: `site_waiter` blocks once, until `site_holder` lets it go. Prints the least and the
// most nanoseconds that this can have taken.
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{mpsc, Barrier, Mutex, Once, RwLock};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

static STORE: Mutex<()> = Mutex::new(());
static INDEX: RwLock<()> = RwLock::new(());
static SETUP: Once = Once::new();
static MEETING: Barrier = Barrier::new(2);
static READY: AtomicBool = AtomicBool::new(false);
static LEAST_NS: AtomicU64 = AtomicU64::new(0);

fn keep_waiting() {
    READY.store(true, SeqCst);
    let call = format!("/proc/self/task/{}/syscall", std::process::id());
    let futex = if cfg!(target_arch = "x86_64") { "202 " } else { "98 " };
    for _ in 0..3 {
        sleep(Duration::from_millis(1));
        while !std::fs::read_to_string(&call).unwrap().starts_with(futex) {}
    }
    let start = Instant::now();
    sleep(Duration::from_millis(60));
    LEAST_NS.store(start.elapsed().as_nanos() as u64, SeqCst);
}

#[inline(never)]
fn site_holder(kind: &str, sender: &mpsc::Sender<()>) {
    match kind {
        "mutex" => drop((STORE.lock(), keep_waiting())),
        "rwlock" => drop((INDEX.write(), keep_waiting())),
        "once" => SETUP.call_once(keep_waiting),
        "barrier" => drop((keep_waiting(), MEETING.wait())),
        _ => drop((keep_waiting(), sender.send(()))),
    }
    black_box(());
}

#[inline(never)]
fn site_waiter(kind: &str, receiver: &mpsc::Receiver<()>) {
    match kind {
        "mutex" => drop(STORE.lock()),
        "rwlock" => drop(INDEX.read()),
        "once" => SETUP.call_once(|| ()),
        "barrier" => drop(MEETING.wait()),
        _ => receiver.recv().unwrap(),
    }
    black_box(());
}

fn main() {
    let kind: &str = Box::leak(std::env::args().nth(1).unwrap().into_boxed_str());
    let (sender, receiver) = mpsc::channel();
    let holder = spawn(move || site_holder(kind, &sender));
    while !READY.load(SeqCst) {}
    let start = Instant::now();
    site_waiter(kind, &receiver);
    let most = start.elapsed();
    holder.join().unwrap();
    println!("{} {}", LEAST_NS.load(SeqCst), most.as_nanos());
}
