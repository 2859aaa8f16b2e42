"""The catalog's tables, and the path from every released format to the current one."""

import sqlite3
from pathlib import Path

from gesturedata.errors import GestureDataError

APPLICATION_ID = 0x47455354  # "GEST", in the SQLite header

_FORMAT_1 = """
CREATE TABLE images (
    id           TEXT NOT NULL PRIMARY KEY,
    source       TEXT NOT NULL,     -- the photo or video it came from, absolute
    stored       TEXT,              -- its file within the workspace; NULL: the source itself
    digest       TEXT NOT NULL,     -- of the image file's bytes
    width        INTEGER NOT NULL,
    height       INTEGER NOT NULL,
    stamp        TEXT,              -- size and time of a source photo when it was last read
    video        TEXT,              -- the digest of a frame's video
    frame        INTEGER,
    time         REAL,
    phash        TEXT,              -- 16 hex digits; NULL for augmented copies, like the next two
    sharpness    REAL,
    thumbnail    BLOB,              -- 16 x 16 grey levels
    gesture      INTEGER,           -- the class that its name or folder announces
    person       TEXT,
    family       TEXT,              -- a group that it was imported with
    boxes        TEXT,              -- JSON rows of class, corners, origin, score; NULL: unlabelled
    proposed     INTEGER NOT NULL,  -- the boxes are, or until deleted were, those of `label`
    doubt        TEXT,              -- why those boxes wait for review, out of training
    edited       INTEGER NOT NULL,  -- a person changed the boxes here, so imports must not
    clash        INTEGER NOT NULL,  -- an import disagrees with those edits
    rejected     INTEGER NOT NULL,
    superseded   INTEGER NOT NULL,  -- its source file now holds another picture
    pinned       INTEGER NOT NULL,  -- restored by the user, so never marked a duplicate
    duplicate_of TEXT,
    disputes     TEXT,              -- a near-duplicate that is labelled otherwise
    parent       TEXT,
    "group"      TEXT,
    split        TEXT CHECK (split IN ('train', 'val', 'test')),
    plain        TEXT               -- the suffix of a photo that an export can link to unopened
);
CREATE INDEX images_by_source ON images (source);
CREATE INDEX images_by_digest ON images (digest);
CREATE INDEX images_by_video ON images (video) WHERE video IS NOT NULL;
CREATE INDEX images_by_parent ON images (parent) WHERE parent IS NOT NULL;
CREATE INDEX images_by_original ON images (duplicate_of) WHERE duplicate_of IS NOT NULL;

CREATE TABLE videos (
    digest    TEXT NOT NULL PRIMARY KEY,
    path      TEXT NOT NULL,
    stamp     TEXT NOT NULL,
    passes    TEXT NOT NULL,    -- JSON: the frame selections that have run to the end
    shortfall TEXT,             -- why it could not be read whole
    rejected  INTEGER NOT NULL  -- as a whole, so frames added later are too
);
CREATE INDEX videos_by_path ON videos (path);

CREATE TABLE classes (
    id          INTEGER PRIMARY KEY,
    name        TEXT NOT NULL,
    position    INTEGER,            -- its place in exports; NULL: last, by name
    merged_into INTEGER,
    dropped     INTEGER NOT NULL DEFAULT 0,
    mirror      INTEGER             -- declared partner; 0: never mirror; NULL: go by the name
);
CREATE TABLE former_class_names (key TEXT NOT NULL PRIMARY KEY, class INTEGER NOT NULL);

-- All that imports have said of an image, oldest first, with class names as they were written.
CREATE TABLE imported_boxes (
    id    INTEGER PRIMARY KEY,
    image TEXT NOT NULL,
    place TEXT NOT NULL,  -- the copy of the image that the labels lay with
    boxes TEXT NOT NULL
);
CREATE INDEX imported_boxes_by_image ON imported_boxes (image);

-- The other side of a clash: the boxes that last gave way to an edit, in the same form.
CREATE TABLE rival_boxes (image TEXT NOT NULL PRIMARY KEY, boxes TEXT NOT NULL) WITHOUT ROWID;

-- The last round of curation, for undoing it: JSON objects of an image's columns.
CREATE TABLE last_round (
    image  TEXT NOT NULL PRIMARY KEY,
    round  TEXT NOT NULL,
    before TEXT NOT NULL,
    after  TEXT NOT NULL,
    undone INTEGER NOT NULL
) WITHOUT ROWID;

-- How much two pictures differ, by their digests, remembered so that no pair is looked at twice.
CREATE TABLE comparisons (
    first  TEXT NOT NULL,
    second TEXT NOT NULL,
    change REAL NOT NULL,
    PRIMARY KEY (first, second)
) WITHOUT ROWID;

-- What `label` found in a picture, by its digest, or along a clip, so that it looks only once.
CREATE TABLE sightings (key TEXT NOT NULL PRIMARY KEY, finder TEXT NOT NULL, found BLOB NOT NULL);

-- Imports that ran to their end, so that one with nothing new reads no file.
CREATE TABLE imports (path BLOB NOT NULL PRIMARY KEY, stamp TEXT NOT NULL, report TEXT NOT NULL);

CREATE TABLE settings (name TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL);

-- The last result of each stage that is up to date. Triggers delete what a change outdates.
CREATE TABLE results (stage TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL);

CREATE TRIGGER image_added AFTER INSERT ON images BEGIN
    DELETE FROM results WHERE NEW.parent IS NULL OR stage = 'export';
END;
CREATE TRIGGER image_removed AFTER DELETE ON images BEGIN
    DELETE FROM images WHERE parent = OLD.id;
    DELETE FROM imported_boxes WHERE image = OLD.id;
    UPDATE images SET duplicate_of = NULL WHERE duplicate_of = OLD.id;
    DELETE FROM results WHERE OLD.parent IS NULL OR stage IN ('augment', 'export');
END;
CREATE TRIGGER image_changed
AFTER UPDATE OF source, stored, gesture, person, family, boxes, doubt, rejected, superseded, pinned
ON images BEGIN
    DELETE FROM results;
END;
CREATE TRIGGER source_changed AFTER UPDATE OF source, superseded ON images BEGIN
    DELETE FROM imports;
END;
CREATE TRIGGER duplicate_marked AFTER UPDATE OF duplicate_of ON images BEGIN
    DELETE FROM results;
END;
CREATE TRIGGER split_changed AFTER UPDATE OF split, "group" ON images BEGIN
    DELETE FROM results WHERE stage <> 'dedupe';
END;
CREATE TRIGGER class_changed AFTER UPDATE ON classes BEGIN
    DELETE FROM results;
END;

CREATE TRIGGER imports_rival_edits AFTER INSERT ON imported_boxes
WHEN (SELECT edited FROM images WHERE id = NEW.image) BEGIN
    REPLACE INTO rival_boxes VALUES (NEW.image, NEW.boxes);
END;
CREATE TRIGGER proposals_end_with_the_name_behind_them AFTER UPDATE OF gesture ON images
WHEN NEW.proposed AND NOT NEW.edited
    AND (SELECT ifnull(merged_into, id) FROM classes WHERE id = OLD.gesture)
    IS NOT (SELECT ifnull(merged_into, id) FROM classes WHERE id = NEW.gesture)
BEGIN
    UPDATE images SET boxes = NULL, doubt = NULL WHERE id = NEW.id;
END;
CREATE TRIGGER copies_end_with_a_change_of_parent
AFTER UPDATE OF boxes, doubt, rejected, superseded, duplicate_of, split ON images
WHEN (OLD.boxes, OLD.doubt, OLD.rejected, OLD.superseded, OLD.duplicate_of, OLD.split)
    IS NOT (NEW.boxes, NEW.doubt, NEW.rejected, NEW.superseded, NEW.duplicate_of, NEW.split)
BEGIN
    DELETE FROM images WHERE parent = NEW.id;
END;
CREATE TRIGGER copies_follow_their_parent AFTER UPDATE OF source, person, "group" ON images BEGIN
    UPDATE images SET source = NEW.source, person = NEW.person, "group" = NEW."group"
    WHERE parent = NEW.id;
END;
CREATE TRIGGER duplicates_return_when_their_original_leaves
AFTER UPDATE OF rejected, superseded ON images WHEN NEW.rejected OR NEW.superseded BEGIN
    UPDATE images SET duplicate_of = NULL WHERE duplicate_of = NEW.id;
END;
CREATE TRIGGER new_boxes_reopen_duplicates
AFTER UPDATE OF boxes ON images WHEN OLD.boxes IS NOT NEW.boxes BEGIN
    UPDATE images SET duplicate_of = NULL WHERE id = NEW.id AND duplicate_of IS NOT NULL;
    UPDATE images SET duplicate_of = NULL WHERE duplicate_of = NEW.id AND boxes IS NOT NULL;
END;
"""

# Script N takes a catalog from format N to N + 1. A released script is never edited.
MIGRATIONS = [_FORMAT_1]


def stored_format(connection: sqlite3.Connection, path: Path) -> int:
    """The catalog's format, 0 for a new one. Refuses a file that this release must not touch."""
    owner, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if owner != APPLICATION_ID and tables:
        raise GestureDataError(f"{path} is not a gesturedata catalog")
    if version > len(MIGRATIONS):
        raise GestureDataError(
            f"{path.parent} was made by a newer gesturedata (format {version}; this one reads up"
            f" to {len(MIGRATIONS)}). Upgrade gesturedata to open it. Nothing was changed."
        )
    return int(version)


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    """Bring the catalog to the current format, each step whole or not at all."""
    start = stored_format(connection, path)
    for version, script in enumerate(MIGRATIONS[start:], start + 1):
        with connection:
            connection.executescript(
                f"BEGIN IMMEDIATE; {script}; PRAGMA application_id = {APPLICATION_ID};"
                f" PRAGMA user_version = {version}; COMMIT;"
            )
