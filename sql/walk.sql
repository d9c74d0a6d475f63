-- What the ready queries share. These macros may change between releases.
--
-- `team` and `workspace_id` exist only over several folders. COLUMNS picks them up where they do, and
-- each NATURAL JOIN then matches on them, so an ID never meets another workspace's. The constant
-- `one` gives COLUMNS and NATURAL JOIN something to match where they do not.

-- Datasets and columns. `place` is unique across workspaces, and `present` is false for what is gone.
CREATE MACRO internal_nodes() AS TABLE
WITH scanned AS MATERIALIZED (
    SELECT COLUMNS('^(workspace_id|artifact_id|state)$')
    FROM fingerprints
    NATURAL JOIN (
        SELECT * EXCLUDE (one)
        FROM (
            SELECT COLUMNS('^(workspace_id|one)$'), max(snapshot) AS snapshot
            FROM (SELECT *, 1 AS one FROM fingerprints)
            GROUP BY ALL
        )
    )
),
linked AS (
    SELECT DISTINCT COLUMNS('^(workspace_id|artifact_id)$'), true AS linked
    FROM (SELECT *, unnest([source_id, target_id]) AS artifact_id FROM dependencies)
),
owners AS (
    SELECT COLUMNS('^(workspace_id|parent_id|owner_name|owner_state)$')
    FROM (
        SELECT * REPLACE (artifact_id AS parent_id), name AS owner_name, state AS owner_state
        FROM nodes NATURAL LEFT JOIN scanned
    )
)
SELECT
    COLUMNS('^(team|workspace_id|artifact_id|parent_id|kind|state)$'),
    row_number() OVER () AS place,
    CASE WHEN kind = 'column' THEN owner_name ELSE name END AS dataset,
    CASE WHEN kind = 'column' THEN name END AS column_name,
    coalesce(linked, false) AS linked,
    coalesce(
        state <> 'ABSENT' OR CASE WHEN kind = 'column' THEN owner_state IN ('ERROR', 'NOT_SELECTED') ELSE linked END,
        false
    ) AS present
FROM nodes NATURAL LEFT JOIN scanned NATURAL LEFT JOIN linked NATURAL LEFT JOIN owners
WHERE kind <> 'partition';

-- The node that a name selects in each workspace that has one.
CREATE MACRO internal_find(wanted) AS TABLE
WITH matched AS (
    SELECT
        COLUMNS('^(workspace_id|artifact_id|is_column|full_name)$'),
        -- A dataset goes before a column, the case as typed before another, and a whole name before an ending.
        [is_column, NOT ends_with('.' || full_name, '.' || wanted), lower(full_name) <> lower(wanted), NOT present] AS misfit
    FROM (SELECT *, kind = 'column' AS is_column, concat_ws('.', dataset, column_name) AS full_name FROM internal_nodes())
    WHERE ends_with(lower('.' || full_name), lower('.' || wanted))
        AND (NOT is_column OR length(wanted) > length(column_name))
),
best AS MATERIALIZED (
    FROM matched
    NATURAL JOIN (
        SELECT * EXCLUDE (one)
        FROM (SELECT COLUMNS('^(workspace_id|one)$'), min(misfit) AS misfit FROM (SELECT *, 1 AS one FROM matched) GROUP BY ALL)
    )
),
rivals AS (
    SELECT COLUMNS('^(workspace_id|misfit)$'), count(*) AS found, string_agg(full_name, ' or ' ORDER BY full_name) AS names
    FROM best
    GROUP BY ALL
),
verdict AS (
    SELECT CASE
        WHEN count(*) = 0 THEN error(concat('Nothing is named ''', wanted, '''. The view nodes has the names.'))
        WHEN max(found) > 1 THEN error(concat('''', wanted, ''' could be ', arg_max(names, found), '. Give more of the name.'))
        ELSE true
    END AS sound
    FROM rivals
)
-- A union, since a join with no rows on one side may never evaluate the other.
SELECT COLUMNS('^(workspace_id|artifact_id|is_column)$') FROM best
UNION ALL BY NAME
SELECT NULL::UBIGINT AS artifact_id FROM verdict WHERE NOT sound;

-- Breadth first, with one row for each depth, so that no node is expanded twice.
CREATE MACRO internal_walk(wanted, upward) AS TABLE
WITH RECURSIVE known AS MATERIALIZED (FROM internal_nodes()),
places AS (SELECT COLUMNS('^(workspace_id|artifact_id|place)$'), kind = 'column' AS of_column FROM known),
-- An assertion keeps its ends as stated, and its edge has the nodes that they were stitched to since.
moved AS (
    SELECT DISTINCT COLUMNS('^(workspace_id|artifact_id|standing_id)$')
    FROM (
        SELECT *, unnest([source_id, target_id]) AS artifact_id, unnest(ends) AS standing_id
        FROM (SELECT COLUMNS('^(workspace_id|edge_id|source_id|target_id)$') FROM assertions)
        NATURAL JOIN (SELECT COLUMNS('^(workspace_id|edge_id)$'), [source_id, target_id] AS ends FROM dependencies)
    )
),
starts AS MATERIALIZED (
    FROM (
        SELECT * REPLACE (coalesce(standing_id, artifact_id) AS artifact_id)
        FROM internal_find(wanted) NATURAL LEFT JOIN moved
    )
    NATURAL LEFT JOIN places
),
-- The datasets into which some column's lineage leads.
by_column AS (
    SELECT DISTINCT COLUMNS('^(workspace_id|target_id)$')
    FROM (
        SELECT * REPLACE (whole_id AS target_id)
        FROM (SELECT COLUMNS('^(workspace_id|source_id|target_id)$') FROM dependencies)
        NATURAL JOIN (SELECT COLUMNS('^(workspace_id|kind)$'), artifact_id AS source_id FROM known WHERE kind = 'column')
        NATURAL JOIN (SELECT COLUMNS('^(workspace_id|target_id|whole_id)$') FROM (SELECT *, artifact_id AS target_id, coalesce(parent_id, artifact_id) AS whole_id FROM known))
    )
),
pairs AS (
    SELECT COLUMNS('^(workspace_id|source_id|target_id)$') FROM dependencies
    UNION ALL BY NAME
    -- A table with no column lineage may depend on any column of its inputs. Parsed SQL may read none, as count(*) does.
    SELECT COLUMNS('^(workspace_id|source_id|target_id)$')
    FROM (
        SELECT COLUMNS('^(workspace_id|target_id)$'), source_id AS parent_id
        FROM dependencies
        NATURAL ANTI JOIN by_column
        NATURAL ANTI JOIN (SELECT COLUMNS('^(workspace_id|edge_id)$') FROM assertions WHERE method = 'PARSED' AND state = 'ASSERTED')
        NATURAL SEMI JOIN (SELECT COLUMNS('^(workspace_id|kind)$'), parent_id AS target_id FROM known WHERE kind = 'column')
    )
    NATURAL JOIN (SELECT COLUMNS('^(workspace_id|parent_id)$'), artifact_id AS source_id FROM known WHERE kind = 'column' AND present)
    UNION ALL BY NAME
    -- A dataset stands for its rows, which each of its columns depends on.
    SELECT COLUMNS('^(workspace_id|source_id|target_id)$')
    FROM (SELECT *, parent_id AS source_id, artifact_id AS target_id FROM known WHERE kind = 'column' AND present)
),
steps AS MATERIALIZED (
    SELECT CASE WHEN upward THEN head ELSE tail END AS near, CASE WHEN upward THEN tail ELSE head END AS far
    FROM (SELECT *, 1 AS one FROM pairs)
    NATURAL JOIN (SELECT * EXCLUDE (artifact_id, place, of_column), artifact_id AS source_id, place AS tail, of_column AS from_column FROM places)
    NATURAL JOIN (SELECT * EXCLUDE (artifact_id, place, of_column), artifact_id AS target_id, place AS head, of_column AS to_column FROM places)
    NATURAL JOIN (SELECT COLUMNS('^(workspace_id|is_column)$'), 1 AS one FROM starts)
    WHERE is_column OR NOT (from_column OR to_column)
),
levels(depth, frontier, seen) AS (
    SELECT 0::BIGINT, list(place), list(place) FROM starts
    UNION ALL
    SELECT depth + 1, fresh, list_concat(seen, fresh)
    FROM levels, (
        SELECT list(DISTINCT far) AS fresh
        FROM steps
        WHERE near IN (SELECT unnest(frontier) FROM levels) AND far NOT IN (SELECT unnest(seen) FROM levels)
    )
    WHERE fresh IS NOT NULL
)
SELECT COLUMNS('^(team|workspace_id|dataset)$'), column_name, kind, depth, artifact_id
FROM (SELECT depth, unnest(frontier) AS place FROM levels WHERE depth > 0)
JOIN known USING (place)
ORDER BY depth, dataset, column_name NULLS FIRST, place;
