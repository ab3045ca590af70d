-- name: ARR
-- also: annual recurring revenue, annual run rate, run rate
-- unit: money
-- order: 12
-- definition: Twelve times MRR.
SELECT period, segment, 12 * value AS value FROM mrr
