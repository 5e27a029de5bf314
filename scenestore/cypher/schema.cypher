// name: store_id
CREATE CONSTRAINT store_id IF NOT EXISTS FOR (n:Store) REQUIRE n.id IS UNIQUE;

// name: file_path
CREATE CONSTRAINT file_path IF NOT EXISTS FOR (n:File) REQUIRE n.path IS UNIQUE;

// name: image_id
CREATE CONSTRAINT image_id IF NOT EXISTS FOR (n:Image) REQUIRE n.id IS UNIQUE;

// name: image_change
CREATE INDEX image_change IF NOT EXISTS FOR (n:Image) ON (n.change);

// name: object_id
CREATE CONSTRAINT object_id IF NOT EXISTS FOR (n:Object) REQUIRE n.id IS UNIQUE;

// name: concept_id
CREATE CONSTRAINT concept_id IF NOT EXISTS FOR (n:Concept) REQUIRE n.id IS UNIQUE;

// name: source_name
CREATE CONSTRAINT source_name IF NOT EXISTS FOR (n:Source) REQUIRE n.name IS UNIQUE;

// name: heads_source
CREATE INDEX heads_source IF NOT EXISTS FOR (n:Heads) ON (n.source);

// name: import_id
CREATE CONSTRAINT import_id IF NOT EXISTS FOR (n:Import) REQUIRE n.id IS UNIQUE;

// name: features_id
CREATE CONSTRAINT features_id IF NOT EXISTS FOR (n:Features) REQUIRE n.id IS UNIQUE;

// name: features_change
CREATE INDEX features_change IF NOT EXISTS FOR (n:Features) ON (n.change);

// name: features_pixels
CREATE INDEX features_pixels IF NOT EXISTS FOR (n:Features) ON (n.pixels);

// name: object_name
CREATE INDEX object_name IF NOT EXISTS FOR (n:Object) ON (n.name);

// name: relates_predicate
CREATE INDEX relates_predicate IF NOT EXISTS FOR ()-[r:RELATES]-() ON (r.predicate);

// name: run_id
CREATE CONSTRAINT run_id IF NOT EXISTS FOR (n:Run) REQUIRE n.id IS UNIQUE;

// name: batch_id
CREATE CONSTRAINT batch_id IF NOT EXISTS FOR (n:Batch) REQUIRE n.id IS UNIQUE;

// name: failure_id
CREATE CONSTRAINT failure_id IF NOT EXISTS FOR (n:Failure) REQUIRE n.id IS UNIQUE;

// name: worker_id
CREATE CONSTRAINT worker_id IF NOT EXISTS FOR (n:Worker) REQUIRE n.id IS UNIQUE;

// name: correction_id
CREATE CONSTRAINT correction_id IF NOT EXISTS FOR (n:Correction) REQUIRE n.id IS UNIQUE;

// name: correction_image
CREATE INDEX correction_image IF NOT EXISTS FOR (n:Correction) ON (n.image);

// name: correction_search
CREATE INDEX correction_search IF NOT EXISTS FOR (n:Correction) ON (n.search);

// name: uncorrected_id
CREATE CONSTRAINT uncorrected_id IF NOT EXISTS FOR (n:Uncorrected) REQUIRE n.id IS UNIQUE;

// name: listing_id
CREATE CONSTRAINT listing_id IF NOT EXISTS FOR (n:Listing) REQUIRE n.id IS UNIQUE;

// name: contents_id
CREATE CONSTRAINT contents_id IF NOT EXISTS FOR (n:Contents) REQUIRE n.id IS UNIQUE;

// name: image_clip
CREATE INDEX image_clip IF NOT EXISTS FOR (n:Image) ON (n.clip);

// name: alert_id
CREATE CONSTRAINT alert_id IF NOT EXISTS FOR (n:Alert) REQUIRE n.id IS UNIQUE;

// name: event_id
CREATE CONSTRAINT event_id IF NOT EXISTS FOR (n:Event) REQUIRE n.id IS UNIQUE;

// name: event_alert
CREATE INDEX event_alert IF NOT EXISTS FOR (n:Event) ON (n.alert);

// name: event_image
CREATE INDEX event_image IF NOT EXISTS FOR (n:Event) ON (n.image);

// name: event_clip
CREATE INDEX event_clip IF NOT EXISTS FOR (n:Event) ON (n.clip);

// name: event_delivery
CREATE INDEX event_delivery IF NOT EXISTS FOR (n:Event) ON (n.delivery);

// name: arrival_change
CREATE CONSTRAINT arrival_change IF NOT EXISTS FOR (n:Arrival) REQUIRE n.change IS UNIQUE;
