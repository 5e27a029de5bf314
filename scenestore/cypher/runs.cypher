// Ingests, their batches and the workers. Times are the engine's, in milliseconds, so machines' clocks need not agree.
// None of this is part of a scene, so none of it raises the store's change counter.

// name: save_run
MERGE (run:Run {id: $id})
ON CREATE SET run.started = timestamp()
SET run += $values, run.updated = timestamp();

// name: add_failures
UNWIND $rows AS row
MERGE (failure:Failure {id: row.id})
SET failure += row;

// name: runs
MATCH (run:Run)
RETURN run.id AS id, run.root AS root, run.state AS state, run.started AS started, run.updated AS updated,
       run.found AS found, run.added AS added, run.unchanged AS unchanged, run.skipped AS skipped,
       run.failed AS failed, timestamp() - run.updated AS silent
ORDER BY started DESC, id;

// name: failures
UNWIND $ids AS id
MATCH (failure:Failure {id: id})
RETURN id, failure.path AS path, failure.reason AS reason;

// name: drop_failures
UNWIND $ids AS id
MATCH (failure:Failure {id: id})
DELETE failure;

// name: drop_runs
UNWIND $ids AS id
MATCH (run:Run {id: id})
DELETE run;

// name: drop_batches_of
MATCH (batch:Batch)
WHERE batch.run IN $runs
DELETE batch;

// name: save_worker
MERGE (worker:Worker {id: $name})
ON CREATE SET worker.photos = 0
SET worker.device = $device, worker.state = $state, worker.refusal = $refusal, worker.seen = timestamp();

// name: workers
MATCH (worker:Worker)
RETURN worker.id AS name, worker.device AS device, worker.state AS state, worker.seen AS seen,
       worker.photos AS photos, worker.refusal AS refusal, timestamp() - worker.seen AS silent
ORDER BY name;

// name: drop_workers
MATCH (worker:Worker)
WHERE timestamp() - worker.seen > $silent
DELETE worker;
