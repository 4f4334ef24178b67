-- Each command that played into this file, as JSON. The last row selects the runs in the standings.
CREATE TABLE events (id INTEGER PRIMARY KEY, description TEXT NOT NULL) STRICT;

-- Course files. A generator has no row: its settings are in the event, and a seed always generates the same course.
CREATE TABLE decks (id INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT;

-- One version of one bot, under one set of rules, limits and sandbox setting.
CREATE TABLE entrants (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, fingerprint TEXT NOT NULL, terms TEXT NOT NULL
) STRICT;

-- `identity` is equal for repeats of one course.
CREATE TABLE courses (
    seed INTEGER NOT NULL, deck INTEGER NOT NULL, identity INTEGER NOT NULL,
    style TEXT NOT NULL, size TEXT NOT NULL, move_limit INTEGER,
    PRIMARY KEY (seed, deck)
) STRICT, WITHOUT ROWID;

-- `opponent` is 0 for a run played alone.
CREATE TABLE runs (
    seed INTEGER NOT NULL, deck INTEGER NOT NULL, entrant INTEGER NOT NULL, seat INTEGER NOT NULL,
    opponent INTEGER NOT NULL, repeat INTEGER NOT NULL,
    verdict TEXT NOT NULL, detail TEXT NOT NULL, moves INTEGER NOT NULL, par INTEGER, score REAL,
    cpu_us INTEGER NOT NULL, wall_us INTEGER NOT NULL, peak_kib INTEGER NOT NULL, transcript INTEGER NOT NULL,
    PRIMARY KEY (seed, deck, entrant, seat, opponent, repeat)
) STRICT, WITHOUT ROWID;

CREATE TABLE transcripts (id INTEGER PRIMARY KEY, packed BLOB NOT NULL) STRICT;
