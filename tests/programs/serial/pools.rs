//! Planted faults in a pool and in async code. Sleep stands in for work.

use std::sync::Mutex;
use std::thread::sleep;
use std::time::Duration;

use rtau::profiled;

#[profiled]
fn item(milliseconds: u64) {
    sleep(Duration::from_millis(milliseconds));
}

#[profiled]
pub fn prepare() {
    sleep(Duration::from_secs(1));
}

#[profiled]
fn tally() {
    static TOTAL: Mutex<()> = Mutex::new(());
    for _ in 0..4 {
        let _total = TOTAL.lock();
        item(100);
    }
}

#[profiled]
fn on_four_threads(work: impl Fn(usize) + Sync) {
    rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap().broadcast(|thread| work(thread.index()));
}

pub fn share(first: u64, others: u64) {
    on_four_threads(|index| item(if index == 0 { first } else { others }));
}

pub fn contend() {
    on_four_threads(|_| tally());
}

#[profiled]
async fn query(milliseconds: u64) {
    if milliseconds > 0 {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
    }
}

#[profiled]
async fn request(milliseconds: u64) {
    query(milliseconds).await;
    item(5);
}

pub fn serve(milliseconds: u64) {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
        for task in Vec::from_iter((0..20).map(|_| tokio::spawn(request(milliseconds)))) {
            task.await.unwrap();
        }
    });
}
