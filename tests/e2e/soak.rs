//! Processes under load on one store, each killed again and again. `NEXUS_SOAK_KILLS` sets how often in all.

use std::collections::{HashMap, HashSet, VecDeque};
use std::thread;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use crate::support::{Client, Scratch, eventually, panel, postgres, tool};

const IN_FLIGHT: usize = 16;

/// One client that outlives its servers. Calls with even ids have retry keys, and are sent until they are answered.
struct Worker<'a> {
    scratch: &'a Scratch,
    /// The arguments of `serve`.
    arguments: &'a str,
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
        let mut client = self.scratch.serve(self.arguments);
        client.begin("refuse", json!({}));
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
        let mut client = self.scratch.serve(self.arguments);
        while !self.unanswered.is_empty() {
            let call = self.send(&mut client);
            self.collect(&mut client, call);
        }
        self
    }
}

fn source() -> String {
    let tools = [
        tool(
            "add",
            "$state.log.push(x); $db.rows.insert({x, text: `call ${x}`}); $jobs.run('settle', {x}); return ++$state.n",
        ),
        tool("settle", "$db.settled.insert({x, attempt: $job.attempt})"),
        tool("refuse", "$jobs.run('settle', {x: 0}); $fail('no')"),
        tool("check", "return [$db.rows.count({where: {x: {gte: 0}}}), $db.rows.search('call').length]"),
    ];
    let rows =
        "<Collection name='rows' search='text'><Index fields='x'/></Collection><Collection name='settled'/></Data>";
    panel(&["n:number", "log:list"], &tools.concat()).replace("</Data>", rows)
}

#[test]
fn no_answered_call_or_job_is_lost_and_none_is_applied_twice() {
    soak(&[&Scratch::with(&source()); 4], "");
}

#[test]
#[ignore = "needs PostgreSQL; tests/run starts one"]
fn the_same_holds_on_three_nodes() {
    soak(&[(); 3].map(|()| Scratch::with(&source())).each_ref(), &postgres::new_store());
}

#[expect(clippy::print_stdout, reason = "a long run is for a person to read")]
fn soak(homes: &[&Scratch], store: &str) {
    let kills_each = std::env::var("NEXUS_SOAK_KILLS")
        .map_or(40, |kills| kills.parse::<u64>().unwrap())
        .div_ceil(homes.len() as u64);
    let (arguments, scratch, started) = (&*format!("p.nxml{store}"), homes[0], Instant::now());
    let workers: Vec<Worker<'_>> = thread::scope(|scope| {
        let start = |number: u64| {
            let (unanswered, answered, retries) = Default::default();
            let worker = Worker {
                scratch: homes[number as usize],
                arguments,
                next_id: number << 32,
                unanswered,
                answered,
                retries,
            };
            scope.spawn(move || worker.run(kills_each, number as u8))
        };
        Vec::from_iter((0..homes.len() as u64).map(start)).into_iter().map(|worker| worker.join().unwrap()).collect()
    });
    let mut last = scratch.serve(arguments);
    eventually("all jobs are done", || last.read("jobs") == json!([]));

    let dump = scratch.json(&format!("export {arguments}"));
    let log = dump["state"]["log"].as_array().unwrap();
    let positions: HashMap<u64, u64> = log.iter().map(|id| id.as_u64().unwrap()).zip(1..).collect();
    assert_eq!(positions.len(), log.len(), "a call was applied twice");
    assert_eq!([&dump["state"]["n"], &dump["version"]], [log.len(), 2 * log.len()], "a call was applied in part");
    let settled = dump["collections"]["settled"]["rows"].as_array().unwrap();
    let of_jobs: HashSet<_> = settled.iter().map(|row| row["x"].as_u64().unwrap()).collect();
    assert_eq!(of_jobs.len(), settled.len(), "a job committed twice");
    assert!(of_jobs == positions.keys().copied().collect(), "a job was lost, or ran for a call that failed");
    let rows = dump["collections"]["rows"]["rows"].as_array().unwrap();
    assert!(rows.iter().map(|row| &row["x"]).eq(log), "the rows differ from the keys");
    assert_eq!(last.value("check"), json!([log.len(), log.len()]), "an index differs from the rows");
    let answered: Vec<(&u64, &u64)> = workers.iter().flat_map(|worker| &worker.answered).collect();
    for (id, position) in &answered {
        assert_eq!(positions.get(id), Some(*position), "the answered call {id} was lost or moved");
    }
    let retries: usize = workers.iter().map(|worker| worker.retries).sum();
    assert!(!answered.is_empty() && retries > 0, "the kills interrupted nothing");
    println!(
        "{} kills in {:.0?}: {} calls answered, {} committed, {retries} retries sent, {} jobs taken over",
        kills_each * homes.len() as u64,
        started.elapsed(),
        answered.len(),
        log.len(),
        settled.iter().filter(|row| row["attempt"] != 1).count()
    );
}
