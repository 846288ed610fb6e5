//! Four processes under load on one home, each killed again and again. `NEXUS_SOAK_KILLS` sets how often in all.

use std::collections::{HashMap, VecDeque};
use std::thread;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use crate::support::{Client, Scratch, panel, tool};

const PROCESSES: u64 = 4;
const IN_FLIGHT: usize = 16;

/// One client that outlives its servers. Calls with even ids have retry keys, and are sent until they are answered.
struct Worker<'a> {
    scratch: &'a Scratch,
    next_id: u64,
    unanswered: Vec<u64>,
    /// For each id, the position in the log that its answer gave.
    answered: HashMap<u64, u64>,
    retries: usize,
}

impl Worker<'_> {
    fn send(&mut self, client: &mut Client) -> (u64, u64) {
        self.retries += usize::from(!self.unanswered.is_empty());
        let id = self.unanswered.pop().unwrap_or_else(|| {
            self.next_id += 1;
            self.next_id
        });
        let key = id.is_multiple_of(2).then(|| id.to_string());
        (id, client.begin("nexus_call", json!({ "tool": "add", "arguments": { "x": id }, "key": key })))
    }

    fn collect(&mut self, client: &mut Client, (id, request): (u64, u64)) {
        match client.try_reply(request) {
            Some(reply) => drop(self.answered.insert(
                id,
                reply["result"]["structuredContent"]["value"].as_u64().unwrap_or_else(|| panic!("{reply}")),
            )),
            None => self.unanswered.extend(id.is_multiple_of(2).then_some(id)),
        }
    }

    /// A server that is killed `pause` after its last awaited reply. With no replies, it dies as it starts.
    fn live_and_die(&mut self, replies: usize, pause: Duration) {
        let mut client = self.scratch.serve("p.nxml");
        let mut open: VecDeque<_> = (0..IN_FLIGHT).map(|_| self.send(&mut client)).collect();
        for _ in 0..replies {
            self.collect(&mut client, open.pop_front().unwrap());
            open.push_back(self.send(&mut client));
        }
        thread::sleep(pause);
        client.kill();
        open.into_iter().for_each(|call| self.collect(&mut client, call));
    }

    fn run(mut self, kills: u64, seed: u8) -> Self {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        for _ in 0..kills {
            let replies = random.random_range(0..60usize).saturating_sub(10);
            self.live_and_die(
                replies,
                Duration::from_micros(random.random_range(0..if replies == 0 { 60_000 } else { 3_000 })),
            );
        }
        let mut client = self.scratch.serve("p.nxml");
        while !self.unanswered.is_empty() {
            let call = self.send(&mut client);
            self.collect(&mut client, call);
        }
        self
    }
}

#[test]
#[expect(clippy::print_stdout, reason = "a long run is for a person to read")]
fn no_answered_call_is_lost_and_none_is_applied_twice() {
    let kills: u64 = std::env::var("NEXUS_SOAK_KILLS").map_or(40, |kills| kills.parse().unwrap());
    let scratch =
        &Scratch::with(&panel(&["n:number", "log:list"], &tool("add", "$state.log.push(x); return ++$state.n")));
    let started = Instant::now();
    let workers: Vec<Worker<'_>> = thread::scope(|scope| {
        let start = |number: u64| {
            let worker =
                Worker { scratch, next_id: number << 32, unanswered: Vec::new(), answered: HashMap::new(), retries: 0 };
            scope.spawn(move || worker.run(kills / PROCESSES, number as u8))
        };
        Vec::from_iter((0..PROCESSES).map(start)).into_iter().map(|worker| worker.join().unwrap()).collect()
    });

    let dump = scratch.json("export p.nxml");
    let log = dump["state"]["log"].as_array().unwrap();
    let positions: HashMap<u64, u64> = log.iter().map(|id| id.as_u64().unwrap()).zip(1..).collect();
    assert_eq!(positions.len(), log.len(), "a call was applied twice");
    assert_eq!([&dump["state"]["n"], &dump["version"]], [log.len(); 2], "a call was applied in part");
    let answered: Vec<(&u64, &u64)> = workers.iter().flat_map(|worker| &worker.answered).collect();
    for (id, position) in &answered {
        assert_eq!(positions.get(id), Some(*position), "the answered call {id} was lost or moved");
    }
    let retries: usize = workers.iter().map(|worker| worker.retries).sum();
    assert!(!answered.is_empty() && retries > 0, "the kills interrupted nothing");
    println!(
        "{kills} kills in {:.0?}: {} calls answered, {} committed, {retries} retries sent",
        started.elapsed(),
        answered.len(),
        log.len()
    );
}
