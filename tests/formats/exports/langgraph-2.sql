BEGIN TRANSACTION;
CREATE TABLE store (
    -- 'prefix' represents the doc's 'namespace'
    prefix text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
    updated_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, expires_at TIMESTAMP, ttl_minutes REAL,
    PRIMARY KEY (prefix, key)
);
INSERT INTO "store" VALUES('bo','role',X'7B227469746C65223A22656E67696E656572222C226C6576656C223A337D','2026-12-31 04:58:01','2026-12-31 04:58:01',NULL,NULL);
INSERT INTO "store" VALUES('users.ana','home',X'7B2263697479223A22506F72746F227D','2026-12-31 04:58:01','2026-12-31 04:58:01',NULL,NULL);
INSERT INTO "store" VALUES('bo','game',X'7B22636F6E74656E74223A22506C617973206368657373227D','2026-12-31 04:58:01','2026-12-31 04:58:01',NULL,NULL);
CREATE TABLE store_migrations (
                    v INTEGER PRIMARY KEY
                );
INSERT INTO "store_migrations" VALUES(0);
INSERT INTO "store_migrations" VALUES(1);
INSERT INTO "store_migrations" VALUES(2);
INSERT INTO "store_migrations" VALUES(3);
INSERT INTO "store_migrations" VALUES(4);
CREATE INDEX store_prefix_idx ON store (prefix);
CREATE INDEX idx_store_expires_at ON store (expires_at)
WHERE expires_at IS NOT NULL;
COMMIT;
