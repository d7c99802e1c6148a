CREATE TABLE products (
    id          integer PRIMARY KEY,
    name        text NOT NULL,
    status      text NOT NULL DEFAULT 'active',
    price       numeric(8, 2),
    description text
);

-- Uncompressed, so that the few kilobytes below are large enough to be left out of updates, as longer texts always are.
ALTER TABLE products ALTER description SET STORAGE EXTERNAL;

INSERT INTO products (id, name, price, description) VALUES
    (1, 'Ridge tent', 349.00, repeat('Sleeps two above the tree line, and stands up to wind, rain and snow. ', 40)),
    (2, 'Copper kettle', 59.50, repeat('Boils a litre of water for tea in three minutes on any stove. ', 40)),
    (3, 'Reading lamp', 84.00, repeat('Throws warm light on a book or a desk, and dims at a touch. ', 40));
