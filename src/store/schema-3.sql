-- A `checksum` covers its row. Transcripts are as in format 1, with the version of their layout.

-- Each command that played into this file, as JSON.
CREATE TABLE events (id INTEGER PRIMARY KEY, description TEXT NOT NULL, checksum INTEGER NOT NULL) STRICT;

-- Course files. A generator has no row: its settings are in the event, and a seed always generates the same course.
CREATE TABLE sources (id INTEGER PRIMARY KEY, text TEXT NOT NULL, checksum INTEGER NOT NULL) STRICT;

-- One version of one bot, under one set of rules, limits and sandbox setting.
CREATE TABLE versions (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, fingerprint TEXT NOT NULL, terms TEXT NOT NULL,
    redone_at INTEGER NOT NULL
) STRICT;

-- `identity` is equal for repeats of one course. `checksum` is the sum of the checksums of this row and of
-- all the runs on the course, so it also detects a missing run.
CREATE TABLE courses (
    seed INTEGER NOT NULL, source INTEGER NOT NULL,
    identity INTEGER NOT NULL, style TEXT NOT NULL, size TEXT NOT NULL, move_limit INTEGER,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (seed, source)
) STRICT, WITHOUT ROWID;

-- One row, which equals `recount` unless a row of those tables is missing or its key has changed.
-- Reducing each term modulo a prime prevents overflow, and still depends on every bit.
CREATE TABLE totals (courses INTEGER NOT NULL, events INTEGER NOT NULL, versions INTEGER NOT NULL) STRICT;
INSERT INTO totals VALUES (0, 0, 0);
CREATE TRIGGER count_course AFTER INSERT ON courses BEGIN
    UPDATE totals SET courses = courses + 1 + new.seed % 2147483647 + new.source % 2147483647;
END;
CREATE TRIGGER count_event AFTER INSERT ON events BEGIN
    UPDATE totals SET events = events + 1 + new.checksum % 2147483647;
END;
CREATE TRIGGER count_version AFTER INSERT ON versions BEGIN
    UPDATE totals SET versions = versions + new.id;
END;
CREATE VIEW recount AS SELECT
    (SELECT ifnull(sum(1 + seed % 2147483647 + source % 2147483647), 0) FROM courses),
    (SELECT ifnull(sum(1 + checksum % 2147483647), 0) FROM events),
    (SELECT ifnull(sum(id), 0) FROM versions);

-- A match has one row per seat. `lineup` is the ids of its versions in seat order,
-- space-separated. `generation` is the latest `redone_at` among them when it was played.
-- `tags` has the bot's tags and, in a match's first row, the referee's; see tags.rs.
CREATE TABLE runs (
    seed INTEGER NOT NULL, source INTEGER NOT NULL, lineup TEXT NOT NULL, repeat INTEGER NOT NULL,
    seat INTEGER NOT NULL, identity INTEGER NOT NULL, attempts INTEGER NOT NULL, generation INTEGER NOT NULL,
    verdict TEXT NOT NULL, detail TEXT NOT NULL, moves INTEGER NOT NULL, par INTEGER, score REAL,
    cpu_us INTEGER NOT NULL, wall_us INTEGER NOT NULL, peak_kib INTEGER NOT NULL,
    charged_us INTEGER NOT NULL, worst_move_us INTEGER,
    transcript INTEGER NOT NULL, transcript_checksum INTEGER NOT NULL, tags BLOB,
    PRIMARY KEY (seed, source, lineup, repeat, seat)
) STRICT, WITHOUT ROWID;

ALTER TABLE transcripts ADD COLUMN version INTEGER NOT NULL DEFAULT 1;

-- A tester's case files, as size-prefixed LZ4 blocks. `case_identity` references a run's case.
CREATE TABLE cases (identity INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, packed BLOB NOT NULL) STRICT;
ALTER TABLE transcripts ADD COLUMN case_identity INTEGER;

-- Each round of a tuning, as JSON: the best values so far, and those of each trial.
CREATE TABLE rounds (id INTEGER PRIMARY KEY, description TEXT NOT NULL, checksum INTEGER NOT NULL) STRICT;
