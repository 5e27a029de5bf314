// Alerts, the batches of new photos that wait for them, and their events. Writers hold the store's lock.

// name: alerts
MATCH (alert:Alert)
RETURN properties(alert) AS fields ORDER BY alert.made_at, alert.id;

// name: add
MERGE (alert:Alert {id: $id})
ON CREATE SET alert += $first
SET alert += $fields;

// name: set
UNWIND $rows AS row
MATCH (alert:Alert {id: row.id})
SET alert += row;

// name: drop
MATCH (alert:Alert {id: $id})
DELETE alert;

// name: drop_events
MATCH (event:Event {alert: $id})
WITH event LIMIT $limit
DELETE event
RETURN count(*) AS dropped;

// name: counts
MATCH (event:Event)
WHERE event.made_at IS NOT NULL
RETURN event.alert AS id, count(event) AS events,
       sum(CASE WHEN event.delivery = 'waiting' THEN 1 ELSE 0 END) AS undelivered;

// name: last_arrival
MATCH (arrival:Arrival)
RETURN coalesce(max(arrival.change), 0) AS change;

// name: arrivals
MATCH (arrival:Arrival)
WHERE arrival.change > $after AND arrival.change <= $until
RETURN arrival.change AS change, arrival.images AS images ORDER BY change LIMIT $limit;

// name: drop_arrivals
MATCH (arrival:Arrival)
WHERE arrival.change <= $until
DELETE arrival;

// name: all_photos
MATCH (image:Image)
RETURN image.id AS id, image.clip AS clip, image.second AS second;

// name: photos
UNWIND $ids AS id
MATCH (image:Image {id: id})
RETURN id, image.clip AS clip, image.second AS second, image.until AS until;

// name: known
UNWIND $ids AS id
MATCH (event:Event {id: id})
RETURN id;

// name: runs
UNWIND $clips AS clip
MATCH (event:Event {clip: clip})
RETURN properties(event) AS fields;

// name: save
UNWIND $rows AS row
MERGE (event:Event {id: row.id})
SET event += row;

// name: count
MATCH (event:Event)
RETURN count(event) AS total;

// name: latest
MATCH (event:Event)
WHERE event.made_at >= $since AND ($alert = '' OR event.alert = $alert)
RETURN properties(event) AS fields
ORDER BY event.made_at DESC, event.path DESC, event.start DESC, event.id SKIP $offset LIMIT $limit;

// name: due
MATCH (event:Event {delivery: 'waiting'})
WHERE event.due <= $now
RETURN properties(event) AS fields ORDER BY event.due, event.start, event.id LIMIT $limit;

// name: settle
UNWIND $rows AS row
MATCH (event:Event {id: row.id})
WHERE event.delivery = 'waiting'
SET event += row;

// name: failure
MATCH (event:Event {delivery: 'waiting'})
WHERE event.failure IS NOT NULL
RETURN event.failure AS failure ORDER BY event.due DESC LIMIT 1;
