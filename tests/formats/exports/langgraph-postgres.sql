CREATE TABLE store (
    prefix text NOT NULL,
    key text NOT NULL,
    value jsonb NOT NULL,
    created_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP,
    updated_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP,
    expires_at timestamp with time zone,
    ttl_minutes integer
);
INSERT INTO store VALUES ('users.ana', 'home', '{"city": "São Paulo"}', '2026-12-31 05:06:26.559895+00', '2026-12-31 05:06:26.559895+00', NULL, NULL);
INSERT INTO store VALUES ('users.ana', 'drink', '{"content": "Likes tea"}', '2026-12-31 05:06:26.563442+00', '2026-12-31 05:06:26.563442+00', NULL, NULL);
INSERT INTO store VALUES ('bo', 'role', '{"level": 3, "title": "engineer"}', '2026-12-31 05:06:26.564016+00', '2026-12-31 05:06:26.564016+00', NULL, NULL);
