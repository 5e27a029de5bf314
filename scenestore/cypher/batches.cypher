// A Batch node lives from when an ingest hands out its files until that ingest has counted them.
// Each delivery of a batch has a claim of its own, and only the one that the node names may change it.

// name: create
UNWIND $ids AS id
MERGE (batch:Batch {id: id})
ON CREATE SET batch.run = $run, batch.beats = 0;

// name: read
UNWIND $ids AS id
MATCH (batch:Batch {id: id})
RETURN id, batch.worker AS worker, batch.beats AS beats, batch.place AS place, batch.unseen AS unseen,
       batch.death AS death, batch.outcome AS outcome;

// name: drop
UNWIND $ids AS id
MATCH (batch:Batch {id: id})
DELETE batch;

// name: claim
// Writing first makes Neo4j lock the node before the test.
MATCH (batch:Batch {id: $id})
SET batch.beats = batch.beats + 0
WITH batch
WHERE batch.claim IS NULL OR batch.claim = $claim
SET batch.claim = $claim, batch.worker = $worker, batch.beats = batch.beats + 1
RETURN batch.id AS id;

// name: note
MATCH (batch:Batch {id: $id})
WHERE batch.claim = $claim
SET batch += $values;

// name: release
MATCH (batch:Batch {id: $id})
WHERE batch.claim = $claim AND batch.outcome IS NULL
SET batch.claim = null, batch.worker = null, batch.place = null, batch.unseen = $unseen;

// name: finish
MATCH (batch:Batch {id: $id})
WHERE batch.claim = $claim AND batch.outcome IS NULL
SET batch.outcome = $outcome
WITH batch
MATCH (worker:Worker {id: batch.worker})
SET worker.photos = worker.photos + $photos;

// name: beat
UNWIND $claims AS held
MATCH (batch:Batch {id: held.id})
WHERE batch.claim = held.claim
SET batch.beats = batch.beats + 1;

// name: abandon
MATCH (batch:Batch)
WHERE batch.worker = $worker AND batch.outcome IS NULL AND batch.death IS NULL
SET batch.death = $death;
