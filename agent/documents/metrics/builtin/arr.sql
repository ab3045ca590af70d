-- name: ARR
-- also: annual recurring revenue, run rate
-- unit: money
-- order: 12
-- definition: Twelve times MRR.
SELECT period, segment, 12 * value AS value FROM mrr
